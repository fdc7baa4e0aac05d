// Places the boxes of a flame graph: the root on top, and in each row the widest first.

/** In pixels. Narrower boxes are left out, with all that is under them. */
const MIN_BOX_WIDTH = 0.7;

/**
 * @typedef {object} Placed
 * @property {Box} box
 * @property {Box | undefined} twin the same path on the other side of a comparison
 * @property {Placed | null} parent
 * @property {number} depth
 * @property {number} x
 * @property {number} width
 */

/**
 * Both sides of a comparison have their boxes in the same order.
 * @param {Placed} parent
 * @param {(box: Box, twin: Box | undefined) => number} rank
 * @returns {Placed[]}
 */
function placeChildren(parent, rank) {
	const scale = parent.width / parent.box.cost;
	const twins = parent.twin?.children();
	const depth = parent.depth + 1;
	let x = parent.x;

	return [...parent.box.children().values()]
		.filter((box) => box.cost * scale >= MIN_BOX_WIDTH)
		.map((box) => ({ box, twin: twins?.get(box.frame) }))
		.sort((a, b) => rank(b.box, b.twin) - rank(a.box, a.twin) || a.box.frame - b.box.frame)
		.map(({ box, twin }) => {
			const placed = { box, twin, parent, depth, x, width: box.cost * scale };

			x += placed.width;
			return placed;
		});
}

/**
 * The rows of boxes. They end early if `root` has only the start of the path that is zoomed to.
 * @param {Box} root
 * @param {Box | undefined} other the other side's root
 * @param {number[]} zoom
 * @param {number} width
 * @returns {Placed[][]}
 */
export function layOut(root, other, zoom, width) {
	/** @type {Placed} */
	let top = { box: root, twin: other, parent: null, depth: 0, x: 0, width };
	const rows = [[top]];
	/** @type {(box: Box, twin: Box | undefined) => number} */
	const rank = (box, twin) =>
		box.cost / root.cost + (twin && other ? twin.cost / other.cost : 0);

	for (const frame of zoom) {
		const box = top.box.children().get(frame);
		const twin = top.twin?.children().get(frame);

		if (!box)
			return rows;
		top = { ...top, box, twin, parent: top, depth: rows.length };
		rows.push([top]);
	}
	for (let row = placeChildren(top, rank); row.length;) {
		rows.push(row);
		row = row.flatMap((parent) => placeChildren(parent, rank));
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
