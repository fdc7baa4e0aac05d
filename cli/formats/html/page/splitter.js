// The bar between the timeline and the flame graph, which shares out the window's height.
import { byId, onKeys } from './dom.js';

/** In pixels. */
const SPLITTER_STEP = 60;
const MIN_TIMELINE_HEIGHT = 48;

export function bindSplitter() {
	const splitter = byId('splitter');
	const timeline = byId('timeline');
	const analysis = byId('analysis');
	/** @param {number} change */
	const grow = (change) => {
		const room = analysis.offsetHeight - parseInt(getComputedStyle(analysis).minHeight);
		const height = timeline.offsetHeight + Math.min(change, room);

		timeline.style.maxHeight = `${Math.max(height, MIN_TIMELINE_HEIGHT)}px`;
	};

	splitter.addEventListener('pointerdown', (event) => {
		event.preventDefault();
		splitter.setPointerCapture(event.pointerId);
	});
	splitter.addEventListener('pointermove', ({ pointerId, clientY }) => {
		const { top, height } = splitter.getBoundingClientRect();

		if (splitter.hasPointerCapture(pointerId))
			grow(clientY - top - height / 2);
	});
	onKeys(splitter, { ArrowUp: () => grow(-SPLITTER_STEP), ArrowDown: () => grow(SPLITTER_STEP) });
}
