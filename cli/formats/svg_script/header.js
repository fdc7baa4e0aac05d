// The controls, which exist only where this script runs. They stay in sight with the heading.
import { SVG } from './boxes.js';

const HTML = 'http://www.w3.org/1999/xhtml';
const CONTROLS_HEIGHT = 50;

const STYLE = `
g[data-box] { cursor: pointer }
g.hidden { display: none }
g.ancestor { fill-opacity: 0.5 }
g.match rect { fill: #ee5cee }
#controls { display: flex; align-items: center; gap: 10px; height: 26px; white-space: pre }
#controls input, #controls button { font: inherit }
#controls label { display: flex; align-items: center }
#search { width: 230px; padding: 3px }
#matched { flex: 1; overflow: hidden; text-overflow: ellipsis }
#details { padding-top: 4px; white-space: pre; overflow: hidden }`;

/**
 * @param {string} namespace
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function make(namespace, tag, attributes, ...children) {
	const element = document.createElementNS(namespace, tag);

	for (const [name, value] of Object.entries(attributes))
		element.setAttribute(name, String(value));
	element.append(...children);
	return element;
}

/**
 * The picture grows upwards by the controls, so that no box moves.
 * @param {SVGSVGElement} root
 * @param {number} left
 */
export function addHeader(root, left) {
	const { width, height } = root.viewBox.baseVal;
	const lines = [...root.querySelectorAll(':scope > text')];
	const top = Number(lines[lines.length - 1].getAttribute('y')) + 8;
	const parts = {
		search: /** @type {HTMLInputElement} */ (make(HTML, 'input', {
			'id': 'search', 'type': 'search', 'spellcheck': 'false', 'aria-label': 'Search',
			'placeholder': 'Search, or a regex (Ctrl-F)' })),
		ignoreCase: /** @type {HTMLInputElement} */ (
			make(HTML, 'input', { id: 'ignore-case', type: 'checkbox', checked: '' })),
		matched: /** @type {HTMLOutputElement} */ (make(HTML, 'output', { id: 'matched' })),
		reset: /** @type {HTMLButtonElement} */ (
			make(HTML, 'button', { id: 'reset-zoom', disabled: '' }, 'Reset zoom')),
		details: make(HTML, 'div', { id: 'details' }),
	};
	const controls = make(HTML, 'div', { id: 'controls' }, parts.search,
		make(HTML, 'label', { title: 'Ctrl-I' }, parts.ignoreCase, 'ignore case'),
		parts.matched, parts.reset);
	const header = make(SVG, 'g', { id: 'header' },
		make(SVG, 'rect', { width, height: top + CONTROLS_HEIGHT, fill: 'white' }), ...lines,
		make(SVG, 'foreignObject', {
			x: left, y: top, width: width - 2 * left, height: CONTROLS_HEIGHT,
		}, controls, parts.details));
	const follow = () => {
		const frame = root.getBoundingClientRect();
		const scrolled = Math.max(-frame.top, 0) * width / (frame.width || width);

		header.setAttribute('transform', `translate(0 ${scrolled - CONTROLS_HEIGHT})`);
	};

	root.setAttribute('height', String(height + CONTROLS_HEIGHT));
	root.setAttribute('viewBox', `0 ${-CONTROLS_HEIGHT} ${width} ${height + CONTROLS_HEIGHT}`);
	root.append(make(SVG, 'style', {}, STYLE), header);
	addEventListener('scroll', follow);
	/* The wide boxes are at the bottom, and the top of a tall picture is nearly blank. */
	if (root.parentNode === document)
		scrollTo(0, height + CONTROLS_HEIGHT);
	follow();
	return parts;
}
