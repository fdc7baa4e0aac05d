// The page of "thprofctl diff". Its profile has two threads for each group: one with the samples
// from before, and after it one with those from after.

/**
 * What the sides of a comparison are called.
 * @param {Tables} tables
 */
export function sideNames({ diff }) {
	return diff ? ['Before', 'After'] : ['A', 'B'];
}

/**
 * The groups that some threads belong to.
 * @param {number[]} threads
 */
export function groupsOf(threads) {
	return [...new Set(threads.map((thread) => thread >> 1))];
}

/**
 * The threads of each side.
 * @param {Tables} tables
 * @param {number[]} chosen none for all
 */
export function splitSides({ threads }, chosen) {
	const groups = groupsOf(chosen.length ? chosen : [...threads.keys()]);

	return [0, 1].map((side) => groups.map((group) => 2 * group + side));
}

/**
 * A few words for the groups of some threads, where none means all.
 * @param {Tables} tables
 * @param {number[]} chosen
 */
export function describeGroups({ threads }, chosen) {
	const groups = groupsOf(chosen.length ? chosen : [...threads.keys()]);

	if (groups.length === 1)
		return threads[2 * groups[0]].name;
	return `${chosen.length ? '' : 'all '}${groups.length} groups`;
}

/**
 * Scaling leaves errors of rounding, which are no change.
 * @param {number} before
 * @param {number} after
 */
export function costChange(before, after) {
	return Math.abs(after - before) > 1e-12 * after ? after - before : 0;
}
