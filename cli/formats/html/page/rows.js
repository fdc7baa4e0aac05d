// Which rows the timeline has: a pool's, and under it one for each of its threads.
import { threadLabel } from './pools.js';

/** With more threads than this, several pools start folded, so that all of them are in sight. */
const MAX_UNFOLDED_THREADS = 100;

/**
 * @typedef {object} Row
 * @property {number[]} threads
 * @property {number} pool
 * @property {'pool' | 'member' | 'single'} kind a single thread is a whole pool
 * @property {boolean} folded
 */

/**
 * A pool without samples also starts folded.
 * @param {Profile} profile
 * @param {number[]} toggled
 * @param {string} filter
 * @returns {Row[]}
 */
export function listRows({ pools, tables }, toggled, filter) {
	const text = filter.toLowerCase();
	const crowded = !text && tables.threads.length > MAX_UNFOLDED_THREADS &&
		pools.filter((pool) => pool.threads.length > 1).length > 1;
	/** @param {number} id */
	const passes = (id) =>
		`${tables.threads[id].process} ${threadLabel(tables.threads[id])}`.toLowerCase()
			.includes(text);

	return pools.flatMap((members, pool) => {
		const threads = text ? members.threads.filter(passes) : members.threads;
		const idle = !text && threads.every((id) => !tables.threads[id].samples);
		const folded = (crowded || idle) !== toggled.includes(pool);
		/** @type {(kind: Row['kind'], ids: number[]) => Row} */
		const row = (kind, ids) => ({ threads: ids, pool, kind, folded });

		if (!threads.length)
			return [];
		if (members.threads.length === 1)
			return [row('single', threads)];
		return [row('pool', threads), ...folded ? [] : threads.map((id) => row('member', [id]))];
	});
}
