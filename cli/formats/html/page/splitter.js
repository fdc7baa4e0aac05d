// The bars that share out the window: its height between the timeline and the flame graph, and
// its width between the flame graph and the table.
import { byId, onKeys } from './dom.js';

/** In pixels. */
const SPLITTER_STEP = 60;
const MIN_TIMELINE_HEIGHT = 48;

/**
 * @param {HTMLElement} splitter
 * @param {'x' | 'y'} axis along which it moves
 * @param {(change: number) => void} move
 */
function bindSplitter(splitter, axis, move) {
	const [back, forth] = axis === 'x' ? ['ArrowLeft', 'ArrowRight'] : ['ArrowUp', 'ArrowDown'];

	splitter.addEventListener('pointerdown', (event) => {
		event.preventDefault();
		splitter.setPointerCapture(event.pointerId);
	});
	splitter.addEventListener('pointermove', (event) => {
		const box = splitter.getBoundingClientRect();

		if (splitter.hasPointerCapture(event.pointerId))
			move(event[axis] - box[axis] - (axis === 'x' ? box.width : box.height) / 2);
	});
	onKeys(splitter, { [back]: () => move(-SPLITTER_STEP), [forth]: () => move(SPLITTER_STEP) });
}

export function bindSplitters() {
	const timeline = byId('timeline');
	const analysis = byId('analysis');

	bindSplitter(byId('splitter'), 'y', (change) => {
		const room = analysis.offsetHeight - parseInt(getComputedStyle(analysis).minHeight);
		const height = timeline.offsetHeight + Math.min(change, room);

		timeline.style.maxHeight = `${Math.max(height, MIN_TIMELINE_HEIGHT)}px`;
	});
	bindSplitter(byId('table-splitter'), 'x', (change) => {
		analysis.style.setProperty('--table-width', `${byId('functions').offsetWidth - change}px`);
	});
}
