// What the timeline's colours stand for: states in a wall recording, otherwise kinds of code.
import { LANGUAGES } from './languages.js';

/** @type {Band[]} */
const WALL_BANDS = [
	{ key: 'running', name: 'running', meaning: 'on a CPU' },
	{ key: 'runnable', name: 'runnable', meaning: 'waiting for a CPU' },
	{ key: 'lock', name: 'lock', meaning: 'blocked on a lock or the GIL' },
	{ key: 'io', name: 'I/O', meaning: 'blocked on a disk, a pipe, a socket or a device' },
	{ key: 'other', name: 'other',
		meaning: 'waiting on a condition, asleep, polling, or blocked on anything else' },
	{ key: 'marker', name: 'unknown', meaning: 'lost, with its state' },
	{ key: 'unjudged', name: 'unjudged',
		meaning: 'blocked with no known stack or reason, which is left out unless chosen' },
	{ key: 'idle', name: 'idle', meaning: 'waiting for work, which is left out unless chosen' },
];

/** @type {Band[]} */
const CPU_BANDS = [
	{ key: 'native', name: 'user', meaning: 'in native code' },
	...Object.entries(LANGUAGES).map(([key, name]) => ({ key, name, meaning: `in ${name} code` })),
	{ key: 'jit', name: 'JIT', meaning: 'in generated code' },
	{ key: 'kernel', name: 'kernel', meaning: 'in the kernel' },
	{ key: 'marker', name: 'unknown', meaning: 'lost, or without a stack' },
];

/** @type {Record<string, string>} */
const BAND_OF_REASON = {
	lock: 'lock', gil: 'lock', safepoint: 'lock',
	disk: 'io', pipe: 'io', socket: 'io', device: 'io',
};

const STATE_BLOCKED = 2;

export const BAND_RUNNING = 0;
export const BAND_RUNNABLE = 1;
export const BAND_UNKNOWN = WALL_BANDS.length - 3;
export const BAND_UNJUDGED = WALL_BANDS.length - 2;
export const BAND_IDLE = WALL_BANDS.length - 1;

/**
 * Whether a band is only the ground of its lane, and is left out unless it is chosen.
 * @param {Profile} profile
 * @param {number} band
 */
export function isQuiet({ tables }, band) {
	return tables.wall && band >= BAND_UNJUDGED;
}

/** @param {Tables} tables */
export function listBands(tables) {
	return tables.wall ? WALL_BANDS : CPU_BANDS;
}

/**
 * Makes the function that gives a sample its band.
 * @param {Tables} tables
 * @returns {(state: number, reason: number, innermostCode: number) => number}
 */
export function bandOf(tables) {
	/** @param {string} key */
	const place = (key) => Math.max(listBands(tables).findIndex((band) => band.key === key), 0);

	if (tables.wall) {
		const blocked = tables.reasons.map((reason) => place(BAND_OF_REASON[reason] ?? 'other'));
		const others = [BAND_RUNNING, BAND_RUNNABLE, 0, place('marker')];

		return (state, reason) => state === STATE_BLOCKED ? blocked[reason] : others[state];
	}

	const ofCode = Uint8Array.from(tables.functions, (code) => place(code.kind));

	return (_state, _reason, code) => ofCode[code];
}

/**
 * For each band, 1 if it is among `chosen`; with none chosen, all are but the quiet ones.
 * @param {Profile} profile
 * @param {number[]} chosen
 */
export function bandMask(profile, chosen) {
	return Uint8Array.from(profile.bands,
		(_, id) => Number(chosen.length ? chosen.includes(id) : !isQuiet(profile, id)));
}
