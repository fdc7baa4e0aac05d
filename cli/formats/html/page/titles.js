// The titles of processes. A lane is a thread's whole life, in which it may have had many.
import { formatPercent } from './figures.js';
import { filterTest } from './glob.js';
import { memoize } from './memo.js';

const TITLES_TOLD = 8;

/** For each thread, its cost under each of its titles. */
const sumTitles = memoize((/** @type {Profile} */ { tables, samples: { first, title, cost } }) =>
	tables.threads.map((_, thread) => {
		/** @type {Map<number, number>} */
		const sums = new Map();

		for (let i = first[thread]; i < first[thread + 1]; i++) {
			if (title[i])
				sums.set(title[i], (sums.get(title[i]) ?? 0) + cost[i]);
		}
		return sums;
	}));

/**
 * The titles that some threads had, with their costs, the greatest first.
 * @param {Profile} profile
 * @param {number[]} threads
 */
export function titlesOf(profile, threads) {
	/** @type {Map<number, number>} */
	const sums = new Map();

	for (const thread of profile.tables.titles.length > 1 ? threads : []) {
		for (const [title, cost] of sumTitles(profile)[thread])
			sums.set(title, (sums.get(title) ?? 0) + cost);
	}
	return [...sums].sort((a, b) => b[1] - a[1]);
}

/**
 * What a thread's process can be called for all of its time.
 * @param {Profile} profile
 * @param {number} thread
 */
export function lastingProcess(profile, thread) {
	const { process, program } = profile.tables.threads[thread];

	return titlesOf(profile, [thread]).length > 1 ? program : process;
}

/**
 * A line for each of the main titles, with its share.
 * @param {Tables} tables
 * @param {[number, number][]} titles see titlesOf()
 */
export function tellTitles(tables, titles) {
	const whole = titles.reduce((sum, [, cost]) => sum + cost, 0);

	return titles.slice(0, TITLES_TOLD + 1).map(([title, cost], place) =>
		place < TITLES_TOLD ? `${formatPercent(cost, whole)} ${tables.titles[title]}` : '…');
}

/**
 * For each title, whether it passes a filter.
 * @param {Tables} tables
 * @param {string} filter
 */
export function passingTitles({ titles }, filter) {
	const passes = filterTest(filter.trim());

	return titles.map((title) => Boolean(title) && passes(title));
}

/** For each sample, 1 if its title passes a filter. */
export const titleMask = memoize(
	/** @type {(profile: Profile, filter: string) => Uint8Array} */
	({ tables, samples }, filter) => {
		const passing = passingTitles(tables, filter);

		return new Uint8Array(samples.title.length)
			.map((_, i) => Number(passing[samples.title[i]]));
	});

/**
 * The filter if it picks some of these threads' titles and leaves out others; otherwise empty.
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {string} filter
 */
export function narrowingTitle(profile, threads, filter) {
	const passing = passingTitles(profile.tables, filter);
	const passes = filterTest(filter.trim());
	const titles = titlesOf(profile, threads).map(([title]) => passing[title]);
	const isName = threads.some((id) => passes(profile.tables.threads[id].name));

	return !isName && titles.includes(true) && titles.includes(false) ? filter.trim() : '';
}
