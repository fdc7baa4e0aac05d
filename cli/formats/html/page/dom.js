// Builds the document. A string only ever becomes a text node, so a name stays text.
import { colorProperty } from './languages.js';

/** @param {string} id */
export function byId(id) {
	const element = document.getElementById(id);

	if (!element)
		throw new Error(`the part "${id}" is missing`);
	return element;
}

/** @param {string} id */
export function inputById(id) {
	return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
	const element = document.createElement(tag);

	if (className)
		element.className = className;
	element.append(...children);
	return element;
}

/**
 * @param {string} className
 * @param {string} title
 * @param {(event: MouseEvent) => void} action
 * @param {(Node | string)[]} children
 */
export function makeButton(className, title, action, ...children) {
	const button = make('button', className, ...children);

	button.title = title;
	button.addEventListener('click', action);
	return button;
}

/**
 * A rounded figure that keeps its exact value.
 * @param {number} value
 * @param {string} text
 */
export function makeFigure(value, text) {
	const figure = make('data', '', text);

	figure.value = String(value);
	return figure;
}

/** @param {string} key the name of a colour in theme.css */
export function makeSwatch(key) {
	const swatch = make('i', 'swatch');

	swatch.style.background = `var(${colorProperty(key)})`;
	return swatch;
}

/**
 * Clears a canvas and gives it a size. What it returns draws in CSS pixels, as sharp as the screen.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshCanvas(canvas, width, height) {
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));

	canvas.width = Math.round(width * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	canvas.style.width = `${width}px`;
	canvas.style.height = `${height}px`;
	context.scale(devicePixelRatio, devicePixelRatio);
	return context;
}

/**
 * Scrolls just far enough to show the stretch from `top` to `bottom`.
 * @param {HTMLElement} scroller
 * @param {number} top
 * @param {number} bottom
 */
export function reveal(scroller, top, bottom) {
	const { scrollTop, clientHeight } = scroller;

	scroller.scrollTop = Math.min(Math.max(scrollTop, bottom - clientHeight), top);
}

/**
 * Lets an element take keys. They are named as by KeyboardEvent.key.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export function onKeys(element, actions) {
	element.addEventListener('keydown', (event) => {
		const typing = event.target !== element && event.target instanceof HTMLInputElement;

		if (typing || event.ctrlKey || event.metaKey || event.altKey)
			return;
		if (!Object.hasOwn(actions, event.key))
			return;
		event.preventDefault();
		event.stopPropagation();
		actions[event.key](event);
	});
}
