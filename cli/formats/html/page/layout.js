// Places the boxes of a flame graph: the root on top, and in each row the widest first.
import { MergedBox, mergedFrame } from './boxes.js';

/** In pixels. Narrower neighbours are merged, and of what is under them only the outline shows. */
const MIN_BOX_WIDTH = 1;
const MIN_OUTLINE_WIDTH = 0.5;

/**
 * @typedef {object} Pair
 * @property {Box} box
 * @property {Box | undefined} twin the same path on the other side of a comparison
 */

/**
 * @typedef {object} Place
 * @property {Placed | null} parent
 * @property {number} depth
 * @property {number} x
 * @property {number} width
 * @property {number[]} [outline] if its children are not placed: the width of each row under it
 */

/** @typedef {Pair & Place} Placed */

/**
 * A box's children, in an order that both sides of a comparison have in common.
 * @param {Pair} parent
 * @param {Pair} root
 * @returns {{frame: number, box: Box | undefined, twin: Box | undefined}[]}
 */
function orderChildren(parent, root) {
	const [boxes, twins] = [parent.box.children(), parent.twin?.children()];
	/** @type {(box: Box | undefined, whole: Box | undefined) => number} */
	const share = (box, whole) => box && whole ? box.cost / whole.cost : 0;

	return [...new Set([...boxes.keys(), ...twins?.keys() ?? []])]
		.map((frame) => {
			const [box, twin] = [boxes.get(frame), twins?.get(frame)];

			return { frame, box, twin, rank: share(box, root.box) + share(twin, root.twin) };
		})
		.sort((a, b) => b.rank - a.rank || a.frame - b.frame);
}

/**
 * @param {ReturnType<typeof orderChildren>} children
 * @returns {Pair}
 */
function merge(children) {
	const frame = mergedFrame(children[0].frame);

	return {
		box: new MergedBox(frame, children.flatMap(({ box }) => box ?? [])),
		twin: new MergedBox(frame, children.flatMap(({ twin }) => twin ?? [])),
	};
}

/**
 * @param {Box} box
 * @param {number} width
 */
function outlineUnder(box, width) {
	/** @type {number[]} */
	const ends = [];
	const widths = [];

	if (width >= MIN_OUTLINE_WIDTH)
		box.addEnds(ends);
	for (let depth = 0, rest = box.cost; depth + 1 < ends.length; depth++) {
		rest -= ends[depth] ?? 0;
		if (width * rest / box.cost < MIN_OUTLINE_WIDTH)
			break;
		widths.push(width * rest / box.cost);
	}
	return widths;
}

/**
 * @param {Placed} parent
 * @param {Pair} root
 * @returns {Placed[]}
 */
function placeChildren(parent, root) {
	const scale = parent.width / parent.box.cost;
	const children = parent.outline ? [] : orderChildren(parent, root);
	const wide = children.reduce(
		(end, { box }, i) => box && box.cost * scale >= MIN_BOX_WIDTH ? i + 1 : end, 0);
	const merges = children.slice(wide).filter(({ box }) => box).length > 1;
	const pairs = merges ? [...children.slice(0, wide), merge(children.slice(wide))] : children;
	let x = parent.x;

	return pairs.flatMap(({ box, twin }) => {
		if (!box)
			return [];

		const width = box.cost * scale;
		const isClosed = width < MIN_BOX_WIDTH || box instanceof MergedBox;
		const outline = isClosed ? outlineUnder(box, width) : undefined;

		x += width;
		return { box, twin, parent, depth: parent.depth + 1, x: x - width, width, outline };
	});
}

/**
 * The boxes from the root to the one that is zoomed to, as far as this side has them.
 * @param {Pair} root
 * @param {number[]} zoom
 */
export function followZoom(root, zoom) {
	const path = [root];

	for (const frame of zoom) {
		const top = path[path.length - 1];
		const children = frame < 0 ? orderChildren(top, root) : [];
		const first = children.findIndex((child) => child.frame === mergedFrame(frame));
		const { box, twin } = first >= 0
			? merge(children.slice(first))
			: { box: top.box.children().get(frame), twin: top.twin?.children().get(frame) };

		if (!box?.cost)
			break;
		path.push({ box, twin });
	}
	return path;
}

/**
 * The rows of boxes. They end early if `root` has only the start of the path that is zoomed to.
 * @param {Box} root
 * @param {Box | undefined} other the other side's root
 * @param {number[]} zoom
 * @param {number} room
 * @param {boolean} toScale whether a pixel stands for as much as on the other side
 * @returns {Placed[][]}
 */
export function layOut(root, other, zoom, room, toScale) {
	const path = followZoom({ box: root, twin: other }, zoom);
	const { box, twin } = path[path.length - 1];
	const width = toScale && twin && twin.cost > box.cost ? room * box.cost / twin.cost : room;
	/** @type {Placed[][]} */
	const rows = [];

	for (const [depth, pair] of path.entries())
		rows.push([{ ...pair, parent: rows.at(-1)?.[0] ?? null, depth, x: 0, width }]);
	if (path.length <= zoom.length)
		return rows;
	for (let row = placeChildren(rows[zoom.length][0], path[0]); row.length;) {
		rows.push(row);
		row = row.flatMap((parent) => placeChildren(parent, path[0]));
	}
	return rows;
}

/**
 * The frames from the root to a box.
 * @param {Placed} placed
 */
export function pathTo(placed) {
	const frames = [];

	for (let at = placed; at.parent; at = at.parent)
		frames.push(at.box.frame);
	return frames.reverse();
}

/**
 * How much of a box's width is marked: all of a match, and of a box whose children are not
 * placed, the part that has one in it or under it.
 * @param {Placed} placed
 * @param {Match} match
 */
export function markedWidth({ box, width, outline }, match) {
	if (match.frames[box.frame])
		return width;
	return outline ? width * box.matchedCost(match) / box.cost : 0;
}
