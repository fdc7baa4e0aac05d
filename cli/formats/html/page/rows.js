// Which rows the timeline has: a pool's, and under it one for each of its threads.
import { filterTest } from './glob.js';
import { poolOf, threadLabel } from './pools.js';
import { passingTitles, titlesOf } from './titles.js';

/** As in timeline.css. */
export const ROW_HEIGHT = 20;

/** With more threads than this, several pools start folded, so that all of them are in sight. */
const MAX_UNFOLDED_THREADS = 100;

/** A folded pool still shows its selected threads, if they are no more than this. */
const MAX_SHOWN_WHILE_FOLDED = 8;

/** In rows. A holder whose own row is further from the waiter's gets a second one. */
const MAX_LINK_ROWS = 8;

/**
 * @typedef {object} Row
 * @property {number[]} threads
 * @property {number} pool
 * @property {'pool' | 'member' | 'single' | 'guest'} kind a single thread is a whole pool, and a
 * guest is a holder that stands by its waiter
 * @property {boolean} folded
 */

/**
 * The threads of each pool that pass a filter.
 * @param {Profile} profile
 * @param {string} filter
 */
export function filterPools(profile, filter) {
	const { pools, tables: { threads } } = profile;
	const passes = filterTest(filter.trim());
	const titled = passingTitles(profile.tables, filter);
	/** @param {number} id */
	const matches = (id) => passes(`${threads[id].process} ${threadLabel(threads[id])}`) ||
		passes(threads[id].program) || titlesOf(profile, [id]).some(([title]) => titled[title]);

	return pools.map((pool) => !filter.trim() || passes(pool.name)
		? pool.threads : pool.threads.filter(matches));
}

/**
 * For each pool whether it is folded. One without samples also starts so, and under a filter none.
 * @param {Profile} profile
 * @param {Pick<State, 'toggled' | 'filter' | 'closed'>} state
 */
function listFolded({ pools, tables }, { toggled, filter, closed }) {
	const crowded = tables.threads.length > MAX_UNFOLDED_THREADS &&
		pools.filter((pool) => pool.threads.length > 1).length > 1;

	return pools.map(({ threads }, pool) => {
		const isEmpty = threads.every((id) => !tables.threads[id].samples);

		if (filter.trim())
			return closed.includes(pool);
		return (crowded || isEmpty) !== toggled.includes(pool);
	});
}

/**
 * @param {Profile} profile
 * @param {number[][]} passing see filterPools()
 * @param {number[]} toggled
 * @param {string} filter
 * @param {number[]} closed
 * @param {number[]} selected
 * @returns {Row[]}
 */
export function listRows(profile, passing, toggled, filter, closed, selected) {
	const chosen = new Set(selected);

	return listFolded(profile, { toggled, filter, closed }).flatMap((folded, pool) => {
		const threads = passing[pool];
		const picked = threads.filter((id) => chosen.has(id));
		const few = picked.length < threads.length && picked.length <= MAX_SHOWN_WHILE_FOLDED;
		const members = folded ? picked.filter(() => few) : threads;
		/** @type {(kind: Row['kind'], ids: number[]) => Row} */
		const row = (kind, ids) => ({ threads: ids, pool, kind, folded });

		if (!threads.length)
			return [];
		if (profile.pools[pool].threads.length === 1)
			return [row('single', threads)];
		return [row('pool', threads), ...members.map((id) => row('member', [id]))];
	});
}

/**
 * The place of a thread's own row, or else of its pool's; -1 if there is neither.
 * @param {Row[]} rows
 * @param {number} thread
 */
export function findRow(rows, thread) {
	const own = rows.findIndex((row) => row.kind !== 'pool' && row.threads[0] === thread);

	return own < 0 ? rows.findIndex((row) => row.threads.includes(thread)) : own;
}

/**
 * Brings the threads of a link together, so that both of its ends can be in sight.
 * @param {Profile} profile
 * @param {Row[]} rows
 * @param {number[]} linked the waiter first
 * @returns {{rows: Row[], places: number[]}} with the place of each of them
 */
export function addGuests(profile, rows, linked) {
	if (!linked.length)
		return { rows, places: [] };

	const home = findRow(rows, linked[0]);
	const own = linked.map((thread) => {
		const place = findRow(rows, thread);

		if (place >= 0 && rows[place].kind !== 'pool' && Math.abs(place - home) <= MAX_LINK_ROWS)
			return rows[place];
		return /** @type {Row} */ ({ threads: [thread], kind: 'guest', folded: false,
			pool: profile.pools.indexOf(poolOf(profile, thread)) });
	});
	const all = [...rows.slice(0, home + 1), ...own.filter(({ kind }) => kind === 'guest'),
		...rows.slice(home + 1)];

	return { rows: all, places: own.map((row) => all.indexOf(row)) };
}
