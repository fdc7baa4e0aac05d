// The state as the URL's fragment, and back. What makes no sense in one is ignored.
import { mergedFrame } from './boxes.js';
import { partSides } from './sides.js';

/** The shortest range of time. Samples have their times to the microsecond. */
export const MIN_SPAN = 10e3;

const MAX_UNKNOWN_TOLD = 5;
const MAX_UNKNOWN_LETTERS = 40;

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
	const tests = text.split(',').map(threadTest);

	return [...threads.keys()].filter((id) => tests.some((test) => test(threads[id])));
}

/**
 * @param {string} word such as "815", "815.2" or "820-827"
 * @returns {(thread: Thread) => boolean}
 */
function threadTest(word) {
	const [, first, last = first, owner = '1'] =
		/^\s*(\d+)(?:-(\d+)|\.(\d+))?\s*$/.exec(word) ?? [];
	const [low, high, earlier] = [Number(first), Number(last), Number(owner) - 1];

	return ({ tid, reuse }) => tid >= low && tid <= high && reuse === earlier;
}

/**
 * @param {Tables} tables
 * @param {number[] | null} times
 */
function spellTimes({ offset }, times) {
	return (times ?? []).map((time) => Number(((offset + time) / 1e9).toFixed(9))).join(',');
}

/**
 * @param {Tables} tables
 * @param {string} seconds
 */
function parseTime({ offset }, seconds) {
	return Number(seconds) * 1e9 - offset;
}

/**
 * The part of a stretch of time that lies on the axis, unless that is too short to select.
 * @param {Tables} tables
 * @param {number[]} ends
 * @returns {Span | null}
 */
export function clampSpan({ duration }, ...ends) {
	const [from, to] = ends.map((time) => Math.min(Math.max(Math.round(time), 0), duration));

	return to - from >= MIN_SPAN ? [from, to] : null;
}

/**
 * @param {Tables} tables
 * @param {string} text
 */
function parseSpan(tables, text) {
	return clampSpan(tables, ...text.split(',', 2).map((seconds) => parseTime(tables, seconds)));
}

/**
 * Without this, a view of everything would pass for the one that the address asks for.
 * @param {Profile} profile
 * @param {(name: string) => string} field
 */
function describeUnknown({ tables, bands }, field) {
	/** @param {string[]} names */
	const words = (...names) => names.flatMap((name) => field(name).split(',')).filter(Boolean);
	const unknown = [
		...words('threads', 'versus').filter((word) => !tables.threads.some(threadTest(word)))
			.map((word) => `the thread ${word}`),
		...['range', 'axis'].map(field).filter((text) => text && !parseSpan(tables, text))
			.map((text) => `the time ${text}`),
		...words('only').filter((word) => !bands.some(({ key }) => key === word))
			.map((word) => `the state ${word}`),
	].map((text) => text.slice(0, MAX_UNKNOWN_LETTERS));
	const more = unknown.splice(MAX_UNKNOWN_TOLD).length;

	return unknown.length
		? `The address names what this profile lacks, and that is ignored: ${unknown.join(', ')}` +
			`${more ? ` and ${more} more` : ''}.`
		: '';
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
		range: spellTimes(tables, state.range),
		axis: spellTimes(tables, state.axis),
		only: state.bands.map((id) => bands[id].key).join(','),
		title: state.title,
		cause: String(state.cause ?? ''),
		at: spellTimes(tables, state.moment === null ? null : [state.moment]),
		zoom: spellZoom(state.zoom),
		function: String(state.chosen ?? ''),
		inverted: state.inverted ? '1' : '',
		search: state.search,
		sort: state.sort,
		fold: state.toggled.join(','),
		filter: state.filter,
		closed: state.closed.join(','),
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
export function fromFragment(profile, fragment) {
	const { tables, bands, pools } = profile;
	const fields = new URLSearchParams(fragment);
	/** @param {string} name */
	const field = (name) => fields.get(name) ?? '';
	const theme = field('theme');

	return {
		...partSides(tables, parseThreads(tables.threads, field('threads')),
			parseThreads(tables.threads, field('versus'))),
		range: parseSpan(tables, field('range')),
		axis: parseSpan(tables, field('axis')),
		bands: [...bands.keys()].filter((id) => field('only').split(',').includes(bands[id].key)),
		cause: parsePlaces(tables.waits?.chains ?? [], field('cause'))[0] ?? null,
		moment: /^[\d.]+$/.test(field('at')) ? parseTime(tables, field('at')) : null,
		title: field('title'),
		zoom: parseZoom(tables, field('zoom')),
		chosen: parsePlaces(tables.functions, field('function'))[0] ?? null,
		inverted: field('inverted') === '1',
		search: field('search'),
		sort: field('sort'),
		toggled: parsePlaces(pools, field('fold')),
		filter: field('filter'),
		closed: parsePlaces(pools, field('closed')),
		notice: describeUnknown(profile, field),
		theme: theme === 'light' || theme === 'dark' ? theme : '',
	};
}
