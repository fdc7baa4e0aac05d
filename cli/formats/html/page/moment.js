// Tells what some threads were doing at the point of the timeline under the pointer.
import { BAND_RUNNABLE } from './bands.js';
import { make, makeSwatch } from './dom.js';
import { formatCount, formatTime } from './figures.js';
import { binSamples } from './lane.js';
import { threadLabel } from './pools.js';

const FRAMES_TOLD = 5;

/**
 * The sample that covers most of a span, or -1.
 * @param {Samples} samples
 * @param {number} thread
 * @param {Span} span
 */
function mainSample({ first, time, cost }, thread, [from, to]) {
	let best = -1;

	for (let i = first[thread], most = 0; i < first[thread + 1]; i++) {
		const covered = Math.min(time[i], to) - Math.max(time[i] - cost[i], from);

		if (covered > most)
			[best, most] = [i, covered];
	}
	return best;
}

/**
 * @param {Profile} profile
 * @param {number} i
 */
function describeSample({ tables, samples, tree, bands }, i) {
	const band = bands[samples.band[i]];
	const blocked = tables.wall && samples.band[i] > BAND_RUNNABLE && band.key !== 'marker';
	const what = blocked ? `blocked (${tables.reasons[samples.reason[i]]})` : band.name;
	const waker = samples.waker[i];
	const woken = waker ? `, woken by ${threadLabel(tables.wakers[waker])}` : '';
	/** @type {(Node | string)[][]} */
	const lines = [[makeSwatch(`lane-${band.key}`),
		tables.wall ? `${what} for ${formatTime(samples.cost[i])}${woken}` : band.meaning]];

	for (let node = tree.owner[samples.node[i]]; node; node = tree.parent[node]) {
		const name = tables.functions[tree.code[node]].name;

		lines.push([make('code', '', lines.length > FRAMES_TOLD ? '…' : name)]);
		if (lines.length > FRAMES_TOLD + 1)
			break;
	}
	return lines;
}

/**
 * The lines of a tooltip: one thread's state and stack, or how many of a pool were in each state.
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {Span} span
 * @returns {(Node | string)[][]}
 */
export function describeMoment(profile, threads, span) {
	if (threads.length === 1) {
		const sample = mainSample(profile.samples, threads[0], span);

		return sample < 0 ? [['no sample']] : describeSample(profile, sample);
	}

	const means = binSamples(profile, threads, span, 1);

	return profile.bands.map(({ key, name }, band) => !means[band] ? [] : [
		makeSwatch(`lane-${key}`),
		`${name}: ${means[band] < 0.05 ? '<0.1' : formatCount(means[band])} of ${threads.length}`,
	]);
}
