// The state as the URL's fragment, and back. What makes no sense in one is ignored.
import { mergedFrame } from './boxes.js';

/** The shortest range of time. Samples have their times to the microsecond. */
export const MIN_SPAN = 10e3;

/**
 * Runs of ids are written as "101-140", and the second thread with an id as "101.2".
 * @param {Thread[]} threads
 */
function spellThreads(threads) {
	/** @type {[Thread, Thread][]} */
	const runs = [];

	for (const thread of threads.sort((a, b) => a.tid - b.tid || a.reuse - b.reuse)) {
		const run = runs.at(-1);

		if (run && run[1].tid + 1 === thread.tid && !run[1].reuse && !thread.reuse)
			run[1] = thread;
		else
			runs.push([thread, thread]);
	}
	return runs.map(([{ tid, reuse }, last]) => {
		if (reuse)
			return `${tid}.${reuse + 1}`;
		return last.tid === tid ? tid : `${tid}-${last.tid}`;
	}).join(',');
}

/**
 * @param {Thread[]} threads
 * @param {string} text
 */
function parseThreads(threads, text) {
	const runs = [...text.matchAll(/(?:^|,)(\d+)(?:-(\d+)|\.(\d+))?(?=,|$)/g)].map(
		([, low, high = low, owner = '1']) => [Number(low), Number(high), Number(owner) - 1]);

	return [...threads.keys()].filter((id) => runs.some(([low, high, reuse]) =>
		threads[id].tid >= low && threads[id].tid <= high && threads[id].reuse === reuse));
}

/** @param {Span | null} span */
function spellSpan(span) {
	return span ? span.map((time) => Number((time / 1e9).toFixed(9)).toString()).join(',') : '';
}

/**
 * @param {Tables} tables
 * @param {string} text
 * @returns {Span | null}
 */
function parseSpan({ duration }, text) {
	const [from, to] = text.split(',').map(
		(seconds) => Math.min(Math.max(Math.round(Number(seconds) * 1e9), 0), duration));

	return to - from >= MIN_SPAN ? [from, to] : null;
}

/**
 * @param {unknown[]} list
 * @param {string} text
 */
function parsePlaces(list, text) {
	return text.split(',').filter((place) => /^\d+$/.test(place)).map(Number)
		.filter((place) => place < list.length);
}

/**
 * A merged box is written as its first frame and a star.
 * @param {number[]} zoom
 */
function spellZoom(zoom) {
	return zoom.map((frame) => frame < 0 ? `${mergedFrame(frame)}*` : frame).join(',');
}

/**
 * @param {Tables} tables
 * @param {string} text
 */
function parseZoom({ frames }, text) {
	return text.split(',').flatMap((step) => step.endsWith('*')
		? parsePlaces(frames, step.slice(0, -1)).map(mergedFrame)
		: parsePlaces(frames, step));
}

/**
 * @param {Profile} profile
 * @param {State} state
 */
export function toFragment({ tables, bands }, state) {
	const fields = {
		threads: spellThreads(state.threads.map((id) => tables.threads[id])),
		versus: spellThreads(state.versus.map((id) => tables.threads[id])),
		range: spellSpan(state.range),
		axis: spellSpan(state.axis),
		only: state.bands.map((id) => bands[id].key).join(','),
		zoom: spellZoom(state.zoom),
		function: String(state.chosen ?? ''),
		inverted: state.inverted ? '1' : '',
		search: state.search,
		sort: state.sort,
		fold: state.toggled.join(','),
		filter: state.filter,
		theme: state.theme,
	};
	const given = Object.entries(fields).filter(([, value]) => value);

	return new URLSearchParams(given).toString().replaceAll('%2C', ',');
}

/**
 * @param {Profile} profile
 * @param {string} fragment
 * @returns {State}
 */
export function fromFragment({ tables, bands, pools }, fragment) {
	const fields = new URLSearchParams(fragment);
	/** @param {string} name */
	const field = (name) => fields.get(name) ?? '';
	const theme = field('theme');

	return {
		threads: parseThreads(tables.threads, field('threads')),
		versus: parseThreads(tables.threads, field('versus')),
		range: parseSpan(tables, field('range')),
		axis: parseSpan(tables, field('axis')),
		bands: [...bands.keys()].filter((id) => field('only').split(',').includes(bands[id].key)),
		zoom: parseZoom(tables, field('zoom')),
		chosen: parsePlaces(tables.functions, field('function'))[0] ?? null,
		inverted: field('inverted') === '1',
		search: field('search'),
		sort: field('sort'),
		toggled: parsePlaces(pools, field('fold')),
		filter: field('filter'),
		theme: theme === 'light' || theme === 'dark' ? theme : '',
	};
}
