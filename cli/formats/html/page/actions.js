// The changes of state that both a button and a key make.
import { isDark } from './palette.js';
import { poolOf } from './pools.js';

/** @typedef {import('./store.js').Store} Store */

/**
 * Ends a comparison, or starts one: of two selected threads with each other, of one with the rest
 * of its pool, or else of the selection with all other threads. With no selection, it takes the
 * first two threads of the timeline.
 * @param {Store} store
 */
export function toggleComparison(store) {
	const { profile, state } = store;
	const all = profile.pools.flatMap((pool) => pool.threads);
	const some = state.threads.length && state.threads.length < all.length;
	const chosen = some ? state.threads : all.slice(0, 2);
	const taken = new Set(chosen);

	if (state.versus.length) {
		store.set({ versus: [] });
	} else if (chosen.length === 2) {
		store.set({ threads: [chosen[0]], versus: [chosen[1]] });
	} else if (some) {
		const pool = poolOf(profile, chosen[0]).threads;
		const others = chosen.length === 1 && pool.length > 1 ? pool : all;

		store.set({ versus: others.filter((id) => !taken.has(id)) });
	}
}

/**
 * Shows a function's callers and callees and marks it in the flame graph, or ends that.
 * @param {Store} store
 * @param {number | undefined} code
 */
export function toggleFunction(store, code) {
	if (code !== undefined)
		store.set({ chosen: code === store.state.chosen ? null : code });
}

/** @param {Store} store */
export function toggleInverted(store) {
	store.set({ inverted: !store.state.inverted, zoom: [] });
}

/** @param {Store} store */
export function toggleTheme(store) {
	store.amend({ theme: isDark(store.state.theme) ? 'light' : 'dark' });
}

/**
 * Whether the timeline has a range that it could be zoomed to.
 * @param {State} state
 */
export function canZoomTime({ range, axis }) {
	return range !== null && String(range) !== String(axis);
}

/** @param {Store} store */
export function toggleTimeZoom(store) {
	store.set({ axis: canZoomTime(store.state) ? store.state.range : null });
}

/**
 * Drops the narrowest choice that is still in force.
 * @param {Store} store
 */
export function stepBack(store) {
	const { chosen, search, zoom, cause, versus, range, axis, bands, title } = store.state;

	if (chosen !== null)
		store.set({ chosen: null });
	else if (search)
		store.set({ search: '' });
	else if (zoom.length)
		store.set({ zoom: [] });
	else if (cause !== null)
		store.set({ cause: null });
	else if (versus.length)
		store.set({ versus: [] });
	else if (range || axis)
		store.set({ range: null, axis: null });
	else if (title)
		store.set({ title: '' });
	else
		store.set(bands.length ? { bands: [] } : { threads: [], filter: '', closed: [] });
}

/**
 * `list` with all of `items`, or without them if it had them all.
 * @param {number[]} list
 * @param {number[]} items
 */
export function toggleItems(list, items) {
	const result = new Set(list);
	const remove = items.every((item) => result.has(item));

	for (const item of items)
		result[remove ? 'delete' : 'add'](item);
	return [...result];
}
