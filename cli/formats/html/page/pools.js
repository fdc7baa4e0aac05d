// Gathers threads into pools, and names threads and sets of them.
import { BAND_RUNNING, BAND_UNJUDGED } from './bands.js';
import { plural } from './figures.js';

/** A thread was nearly always idle if it has less than this share of its time at work. */
const LEAST_WORKING_SHARE = 0.01;

/**
 * The busiest pool first; within one, threads in the order of their names' numbers. Of
 * those with one name, such as a database's, the ones that were nearly always idle come last.
 * @param {Tables} tables
 * @param {Samples} samples
 * @returns {Pool[]}
 */
export function gatherPools({ threads, grouping, wall }, { first, cost, band }) {
	/** @type {Map<string, Pool & {busy: number}>} */
	const known = new Map();
	const { compare } = new Intl.Collator('en', { numeric: true });
	const idled = new Uint8Array(threads.length);

	threads.forEach((thread, id) => {
		const name = thread[grouping] || thread.name;
		const process = grouping === 'unit' ? name : thread.process;
		const key = JSON.stringify([process, name]);
		const pool = known.get(key) ?? { name, process, threads: [], busy: 0 };
		let [all, idle] = [0, 0];

		known.set(key, pool);
		pool.threads.push(id);
		for (let i = first[id]; i < first[id + 1]; i++) {
			pool.busy += !wall || band[i] === BAND_RUNNING ? cost[i] : 0;
			all += cost[i];
			idle += wall && band[i] >= BAND_UNJUDGED ? cost[i] : 0;
		}
		idled[id] = Number(all - idle < LEAST_WORKING_SHARE * all);
	});
	for (const pool of known.values()) {
		pool.threads.sort((a, b) => compare(threads[a].name, threads[b].name) ||
			idled[a] - idled[b] || threads[a].tid - threads[b].tid ||
			threads[a].reuse - threads[b].reuse);
	}
	return [...known.values()].sort((a, b) => b.busy - a.busy || compare(a.name, b.name));
}

/**
 * Such as "815", or "815#2" for the second thread with that id; empty if there is no id.
 * @param {Named} thread
 */
export function threadId({ tid, reuse }) {
	return tid ? `${tid}${reuse ? `#${reuse + 1}` : ''}` : '';
}

/** @param {Named} thread */
export function threadLabel(thread) {
	return thread.tid ? `${thread.name} (${threadId(thread)})` : thread.name;
}

/**
 * @param {Profile} profile
 * @param {number} thread
 */
export function poolOf({ pools }, thread) {
	return /** @type {Pool} */ (pools.find((pool) => pool.threads.includes(thread)));
}

/**
 * A few words for a set of threads, where none means all.
 * @param {Profile} profile
 * @param {number[]} chosen
 */
export function describeThreads(profile, chosen) {
	const { threads } = profile.tables;

	if (threads.length === 1)
		return threadLabel(threads[0]);
	if (!chosen.length || chosen.length === threads.length)
		return `all ${plural(threads.length, 'thread')}`;
	if (chosen.length <= 2)
		return chosen.map((id) => threadLabel(threads[id])).join(', ');

	const pool = poolOf(profile, chosen[0]);
	const members = new Set(pool.threads);

	if (!chosen.every((id) => members.has(id)))
		return plural(chosen.length, 'thread');
	return `${chosen.length === members.size ? 'all ' : ''}${chosen.length} of ${pool.name}`;
}
