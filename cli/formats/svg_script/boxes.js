// The boxes as svg.c has drawn them, and their zoom. A name is only ever read or set as text.
import { fitName } from '../html/page/names.js';

export const SVG = 'http://www.w3.org/2000/svg';

// As in svg.c.
const COLUMN_WIDTH = 6.65;
const TEXT_INSET = 3;
const BASELINE = 12;

/** Characters that take two columns. */
const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}]/gu;

/**
 * Its figures are parts of the root's `size`.
 * @typedef {object} Box
 * @property {Element} element
 * @property {Element} shape
 * @property {string} name
 * @property {number} y
 * @property {number} start
 * @property {number} size in a differential graph, of both sides together
 * @property {number} thin the part of it in boxes that were too thin to draw
 * @property {number} before the part of it that is of the side before
 * @property {number} end the index after its last descendant
 * @property {{x: string, width: string, label: string}} [drawn] how it was before any zoom
 */

/** @param {Element} element */
export function titleOf(element) {
	return element.firstElementChild?.textContent ?? '';
}

/**
 * In the order of the document, where a box is followed by its descendants.
 * @param {Element} root
 */
export function readBoxes(root) {
	/** @type {Box[]} */
	const boxes = [];
	/** @type {Box[]} */
	const open = [];
	const elements = root.querySelectorAll('g[data-box]');

	for (const element of elements) {
		const [start, size, thin = 0, before = 0] =
			String(element.getAttribute('data-box')).split(' ').map(Number);
		const title = titleOf(element);
		const name = title.slice(0, title.lastIndexOf(' ('));
		const shape = element.children[1];
		const y = Number(shape.getAttribute('y'));
		const box = { element, shape, name, y, start, size, thin, before, end: elements.length };

		while (open.length && open[open.length - 1].y <= y)
			/** @type {Box} */ (open.pop()).end = boxes.length;
		open.push(box);
		boxes.push(box);
	}
	return boxes;
}

/**
 * @param {string} name
 * @param {number} width in pixels
 */
export function fitLabel(name, width) {
	const columns = Math.floor(width / COLUMN_WIDTH);

	return columns < 3 ? '' : fitName(name, (text) =>
		text.length <= 2 * columns && [...text.replace(WIDE, '..')].length <= columns);
}

/**
 * @param {Box} box
 * @param {{x: string, width: string, label: string}} look
 */
function draw(box, { x, width, label }) {
	const { element, shape } = box;
	let text = element.children[2];

	box.drawn ??= {
		x: String(shape.getAttribute('x')),
		width: String(shape.getAttribute('width')),
		label: text?.textContent ?? '',
	};
	shape.setAttribute('x', x);
	shape.setAttribute('width', width);
	if (!label) {
		text?.remove();
		return;
	}
	text ??= element.appendChild(document.createElementNS(SVG, 'text'));
	text.setAttribute('x', String(Number(x) + TEXT_INSET));
	text.setAttribute('y', String(box.y + BASELINE));
	text.textContent = label;
}

/**
 * Gives one box the whole width. Its ancestors fade, and all that is beside them is hidden.
 * @param {Box[]} boxes
 * @param {number} chosen an index; the root's undoes the zoom
 * @param {number} left
 * @param {number} fullWidth
 */
export function zoom(boxes, chosen, left, fullWidth) {
	const { start, size, end } = boxes[chosen];

	boxes.forEach((box, index) => {
		const isAncestor = index < chosen && chosen < box.end;
		const isHidden = !isAncestor && (index < chosen || index >= end);
		const width = isAncestor ? fullWidth : box.size / size * fullWidth;

		box.element.classList.toggle('ancestor', isAncestor);
		box.element.classList.toggle('hidden', isHidden);
		if (!chosen && box.drawn) {
			draw(box, box.drawn);
		} else if (chosen && !isHidden) {
			draw(box, {
				x: (left + (isAncestor ? 0 : (box.start - start) / size * fullWidth)).toFixed(2),
				width: (width - (width > 2 ? 0.5 : 0)).toFixed(2),
				label: fitLabel(box.name, width - 2 * TEXT_INSET),
			});
		}
	});
}
