// Works out what follows from the state, and only what a change has made stale.
import { rootBox } from './boxes.js';
import { findCauses, sumCulprits } from './causes.js';
import { splitSides } from './diff.js';
import { followWait, sumHolder } from './followed.js';
import { findLink } from './link.js';
import { memoize } from './memo.js';
import { Palette, isDark } from './palette.js';
import { findMatch, matchFunction } from './search.js';
import { sumSamples } from './totals.js';

/**
 * @param {Profile} profile
 * @returns {(threads: number[], state: State, cause?: Cause) => Side}
 */
function sideMaker(profile) {
	const totalsOf = memoize(sumSamples);
	const sideOf = memoize(
		/** @type {(threads: number[], sums: Totals, inverted: boolean) => Side} */
		(threads, sums, inverted) => (
			{ threads, totals: sums, root: rootBox(profile.tree, sums, inverted) }));
	const culpritsOf = memoize(
		/** @type {(cause: Cause, sums: Totals) => Totals} */
		(cause, { bandCost }) => cause.followed?.isSampled
			? sumHolder(profile, cause.followed, bandCost) : sumCulprits(profile, cause, bandCost));

	return (threads, { range, bands, title, inverted }, cause) => {
		const sums = totalsOf(profile, threads, range, bands, title);

		return sideOf(threads, cause ? culpritsOf(cause, sums) : sums, inverted);
	};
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
	const causesOf = memoize(findCauses);
	const culpritOf = memoize(matchFunction);
	const followedOf = memoize(followWait);
	const linkOf = memoize(findLink);

	return (state) => {
		const { tables } = profile;
		const [a, b] = tables.diff ? splitOf(tables, state.threads) : [state.threads, state.versus];
		const match = matchOf(tables, state.search.trim());
		const { threads, range, bands, title, moment } = state;
		const causes = () => causesOf(profile, threads, range, bands, title);
		const findCause = () =>
			(moment === null ? undefined : followedOf(profile, threads, range, moment)) ??
			causes().find(({ chains }) => chains.has(state.cause ?? -1));
		const cause = state.versus.length || state.cause === null ? undefined : findCause();
		const link = cause ? cause.followed?.link ?? linkOf(profile, cause) : null;
		// The graph has the first holder's stacks then, and the function is the last one's.
		const isElsewhere = cause?.followed?.isSampled && cause.followed.link.holders.length > 1;

		return {
			state,
			sides: [selected(a, state, cause), ...b.length ? [versus(b, state)] : []],
			causes,
			cause,
			link,
			match,
			marked: chosenOf(tables, state.chosen) ?? match ??
				culpritOf(tables, link && !isElsewhere ? link.code : null),
			palette: paletteOf(isDark(state.theme)),
		};
	};
}
