// Works out what follows from the state, and only what a change has made stale.
import { rootBox } from './boxes.js';
import { splitSides } from './diff.js';
import { memoize } from './memo.js';
import { Palette, isDark } from './palette.js';
import { findMatch, matchFunction } from './search.js';
import { sumSamples } from './totals.js';

/**
 * @param {Profile} profile
 * @returns {(threads: number[], state: State) => Side}
 */
function sideMaker(profile) {
	const totalsOf = memoize(sumSamples);
	const sideOf = memoize(
		/** @type {(threads: number[], sums: Totals, inverted: boolean) => Side} */
		(threads, sums, inverted) => (
			{ threads, totals: sums, root: rootBox(profile.tree, sums, inverted) }));

	return (threads, { range, bands, inverted }) =>
		sideOf(threads, totalsOf(profile, threads, range, bands), inverted);
}

/**
 * @param {Profile} profile
 * @returns {(state: State) => Scene}
 */
export function sceneMaker(profile) {
	const [selected, versus] = [sideMaker(profile), sideMaker(profile)];
	const matchOf = memoize(findMatch);
	const chosenOf = memoize(matchFunction);
	const splitOf = memoize(splitSides);
	const paletteOf = memoize((/** @type {boolean} */ dark) => new Palette(dark));

	return (state) => {
		const { tables } = profile;
		const [a, b] = tables.diff ? splitOf(tables, state.threads) : [state.threads, state.versus];
		const match = matchOf(tables, state.search.trim());

		return {
			state,
			sides: [selected(a, state), ...b.length ? [versus(b, state)] : []],
			match,
			marked: chosenOf(tables, state.chosen) ?? match,
			palette: paletteOf(isDark(state.theme)),
		};
	};
}
