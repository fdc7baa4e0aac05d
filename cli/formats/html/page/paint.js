// Paints the boxes of a flame graph that are in sight.
import { freshCanvas } from './dom.js';
import { fitName, frameName } from './names.js';

export const BOX_HEIGHT = 18;
const BOX_PADDING = 4;
const MIN_LABEL_WIDTH = 26;
const NARROWEST_LETTER = 3;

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
 * @param {import('./layout.js').Placed} placed
 * @param {import('./layout.js').Placed} root
 */
function boxColor(tables, { palette, match, sides }, { box, twin }, root) {
	if (box.frame < 0)
		return palette.get('marker');
	if (match?.frames[box.frame])
		return palette.get('match');
	if (!root.twin)
		return palette.ofCode(tables.functions[tables.frames[box.frame].code]);

	const here = box.cost / root.box.cost;
	const there = twin ? twin.cost / root.twin.cost : 0;

	return root.box === sides[0].root
		? palette.ofChange(here, there)
		: palette.ofChange(there, here);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {{scrollTop: number, clientWidth: number, clientHeight: number}} sight
 * @param {import('./layout.js').Placed[][]} rows
 * @param {Tables} tables
 * @param {Scene} scene
 */
export function paintBoxes(canvas, { scrollTop, clientWidth, clientHeight }, rows, tables, scene) {
	const context = freshCanvas(canvas, clientWidth, clientHeight);
	const { match, palette, state } = scene;
	const inSight = rows.slice(scrollTop / BOX_HEIGHT, (scrollTop + clientHeight) / BOX_HEIGHT + 1);
	const density = devicePixelRatio;
	/** @param {number} x */
	const snap = (x) => Math.round(x * density) / density;

	context.font = `12px ${palette.get('sans')}`;
	context.textRendering = 'optimizeSpeed'; // no ligatures in names such as "a->b"
	context.textBaseline = 'middle';
	for (const placed of inSight.flat()) {
		const { box, depth } = placed;
		const matches = match?.frames[box.frame];
		const faint = match ? !matches : depth < state.zoom.length;
		const x = snap(placed.x);
		const y = snap(depth * BOX_HEIGHT - scrollTop);
		const width = snap(placed.x + placed.width) - x;

		context.globalAlpha = faint ? 0.6 : 1;
		context.fillStyle = boxColor(tables, scene, placed, rows[0][0]);
		if (width < MIN_LABEL_WIDTH) {
			context.fillRect(x, y, width > 2 ? width - 1 : width, BOX_HEIGHT - 1);
			continue;
		}
		context.beginPath();
		context.roundRect(x, y, width - 1, BOX_HEIGHT - 1, 2);
		context.fill();
		context.globalAlpha = faint ? 0.8 : 1;
		context.fillStyle = palette.get(matches ? 'on-match' : 'on-box');
		context.fillText(fitLabel(context, frameName(tables, box.frame), width - 2 * BOX_PADDING),
			x + BOX_PADDING, y + BOX_HEIGHT / 2);
	}
}
