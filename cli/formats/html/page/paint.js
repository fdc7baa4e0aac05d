// Paints the boxes of a flame graph that are in sight.
import { MergedBox } from './boxes.js';
import { freshCanvas } from './dom.js';
import { plural } from './figures.js';
import { markedWidth } from './layout.js';
import { fitName, frameName } from './names.js';

/** @typedef {import('./layout.js').Placed} Placed */

export const BOX_HEIGHT = 18;
const BOX_PADDING = 4;
const MIN_LABEL_WIDTH = 26;
const NARROWEST_LETTER = 3;
const MIN_MARK_WIDTH = 2;
const HATCH_STEP = 5;

/**
 * @param {Tables} tables
 * @param {Box} box
 */
export function boxName(tables, box) {
	return box instanceof MergedBox
		? plural(box.members.length, 'small function')
		: frameName(tables, box.frame);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 * @returns {string}
 */
function fitLabel(context, name, room) {
	return fitName(name, (text) =>
		text.length * NARROWEST_LETTER <= room && context.measureText(text).width <= room);
}

/**
 * @param {Tables} tables
 * @param {Scene} scene
 * @param {Placed} placed
 * @param {Placed} root
 */
function boxColor(tables, { palette, sides }, { box, twin }, root) {
	if (box.frame === -1 || box.frame < 0 && !root.twin)
		return palette.get('marker');
	if (!root.twin)
		return palette.ofCode(tables.functions[tables.frames[box.frame].code]);

	// Threads are compared by their shares, and two profiles by their amounts.
	const common = tables.diff && Math.max(root.box.cost, root.twin.cost);
	const here = box.cost / (common ?? root.box.cost);
	const there = twin?.cost ? twin.cost / (common ?? root.twin.cost) : 0;

	return root.box === sides[0].root
		? palette.ofChange(here, there)
		: palette.ofChange(there, here);
}

/**
 * Stripes that tell a merged box from a function's.
 * @param {CanvasRenderingContext2D} context
 * @param {string} color
 */
function makeHatching(context, color) {
	const tile = document.createElement('canvas');
	const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext('2d'));

	tile.width = tile.height = HATCH_STEP;
	pen.fillStyle = color;
	pen.globalAlpha = 0.7;
	for (let i = 0; i < HATCH_STEP; i++)
		pen.fillRect(i, HATCH_STEP - 1 - i, 1, 1);
	return /** @type {CanvasPattern} */ (context.createPattern(tile, 'repeat'));
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {{scrollTop: number, clientWidth: number, clientHeight: number}} sight
 * @param {Placed[][]} rows
 * @param {Tables} tables
 * @param {Scene} scene
 */
export function paintBoxes(canvas, { scrollTop, clientWidth, clientHeight }, rows, tables, scene) {
	const context = freshCanvas(canvas, clientWidth, clientHeight);
	const { marked, palette, state } = scene;
	const first = Math.floor(scrollTop / BOX_HEIGHT);
	const end = Math.ceil((scrollTop + clientHeight) / BOX_HEIGHT);
	const inSight = rows.slice(first, end).flat();
	const hatching = makeHatching(context, palette.get('card'));
	const density = devicePixelRatio;
	/** @param {number} x */
	const snap = (x) => Math.round(x * density) / density;
	/**
	 * @param {number} x
	 * @param {number} depth
	 * @param {number} width
	 * @param {(string | CanvasPattern)[]} fills
	 */
	const fillBox = (x, depth, width, ...fills) => {
		const pixels = snap(x + width) - snap(x);

		context.beginPath();
		context.roundRect(snap(x), snap(depth * BOX_HEIGHT - scrollTop),
			pixels > 2 ? pixels - 1 : pixels, BOX_HEIGHT - 1, pixels < MIN_LABEL_WIDTH ? 0 : 2);
		for (const fill of fills) {
			context.fillStyle = fill;
			context.fill();
		}
	};

	context.font = `12px ${palette.get('sans')}`;
	context.textRendering = 'optimizeSpeed'; // no ligatures in names such as "a->b"
	context.textBaseline = 'middle';
	context.globalAlpha = 0.55;
	for (const placed of rows.slice(0, end).flat()) {
		const { x, depth, outline = [] } = placed;
		const last = Math.min(end - 1, depth + outline.length);
		const isPlain = !rows[0][0].twin || !outline.length;
		const color = isPlain ? palette.get('marker') : boxColor(tables, scene, placed, rows[0][0]);

		for (let row = Math.max(first, depth + 1); row <= last; row++)
			fillBox(x, row, outline[row - depth - 1], color, hatching);
	}
	for (const placed of inSight) {
		const { box, depth, x, width } = placed;
		const matches = marked?.frames[box.frame];
		const faint = marked ? !matches : depth < state.zoom.length;

		context.globalAlpha = faint ? 0.6 : 1;
		fillBox(x, depth, width,
			matches ? palette.get('match') : boxColor(tables, scene, placed, rows[0][0]),
			...box instanceof MergedBox ? [hatching] : []);
		if (width < MIN_LABEL_WIDTH)
			continue;
		context.globalAlpha = faint ? 0.8 : 1;
		context.fillStyle = palette.get(matches ? 'on-match' : 'on-box');
		context.fillText(fitLabel(context, boxName(tables, box), width - 2 * BOX_PADDING),
			snap(x) + BOX_PADDING, snap(depth * BOX_HEIGHT - scrollTop) + BOX_HEIGHT / 2);
	}
	// These come last, since the narrowest are widened over their neighbours.
	context.globalAlpha = 1;
	for (const placed of inSight) {
		const part = marked && placed.outline ? markedWidth(placed, marked) : 0;
		const width = Math.max(part, MIN_MARK_WIDTH);

		if (part) {
			fillBox(Math.max(placed.x + placed.width - width, 0), placed.depth, width,
				palette.get('match'), ...part < MIN_LABEL_WIDTH ? [] : [hatching]);
		}
	}
}
