// The stretches of the history that were not recorded, which must not pass for quiet ones.
import { byId, make } from './dom.js';
import { formatTime } from './figures.js';

/**
 * How much of a range was not recorded.
 * @param {Tables} tables
 * @param {Span | null} range none for all
 */
export function unrecordedTime({ gaps, duration }, range) {
	const [start, end] = range ?? [0, duration];

	return gaps.reduce(
		(sum, [from, to]) => sum + Math.max(Math.min(to, end) - Math.max(from, start), 0), 0);
}

/**
 * @param {Tables} tables
 * @param {(time: number) => number} placeOf on the axis, from 0 to 1
 */
export function drawGaps({ gaps }, placeOf) {
	byId('gaps').replaceChildren(...gaps.filter(([from, to]) => placeOf(from) < placeOf(to))
		.map(([from, to]) => {
			const gap = make('div', 'gap',
				make('span', '', `not recorded for ${formatTime(to - from)}`));

			gap.style.left = `${100 * placeOf(from)}%`;
			gap.style.width = `${100 * (placeOf(to) - placeOf(from))}%`;
			return gap;
		}));
}
