// Tells what some threads were doing at the point of the timeline under the pointer.
import { BAND_IDLE, BAND_RUNNABLE } from './bands.js';
import { tellChains } from './causes.js';
import { make, makeSwatch } from './dom.js';
import { formatCost, formatCount, formatPercent, formatTime } from './figures.js';
import { unrecordedTime } from './gaps.js';
import { growthWithin } from './growth.js';
import { binSamples } from './lane.js';
import { shortName } from './names.js';
import { threadLabel } from './pools.js';
import { tellingFunctions } from './stacks.js';
import { partAt } from './waits.js';

const FRAMES_TOLD = 5;

/**
 * The sample that covers most of a span, or -1.
 * @param {Samples} samples
 * @param {number} thread
 * @param {Span} span
 */
export function mainSample({ first, time, cost }, thread, [from, to]) {
	let best = -1;

	for (let i = first[thread], most = 0; i < first[thread + 1]; i++) {
		const covered = Math.min(time[i], to) - Math.max(time[i] - cost[i], from);

		if (covered > most)
			[best, most] = [i, covered];
	}
	return best;
}

/**
 * Who held a wait up at some moment of it, if anyone did.
 * @param {Profile} profile
 * @param {number} i
 * @param {number} time
 */
function describeCause(profile, i, time) {
	const { waits } = profile.tables;
	const part = partAt(profile, i, time);

	if (!waits || !part || !waits.chains[part.chain].holders.length)
		return [];

	const { start, culprits, rest } = tellChains(waits, new Map([[part.chain, 1]]));

	return [make('span', 'sentence', `It waited ${start}`, make('strong', '', culprits),
		`${rest}. Click to follow it.`)];
}

/**
 * @param {Profile} profile
 * @param {number} i
 * @param {number} time
 */
function describeSample(profile, i, time) {
	const { tables, samples, bands } = profile;
	const band = bands[samples.band[i]];
	const blocked = tables.wall && samples.band[i] > BAND_RUNNABLE && band.key !== 'marker';
	const state = samples.band[i] === BAND_IDLE ? 'idle' : 'blocked';
	const what = blocked ? `${state} (${tables.reasons[samples.reason[i]]})` : band.name;
	const waker = samples.waker[i];
	const woken = waker ? `, woken by ${threadLabel(tables.wakers[waker])}` : '';

	return [
		[makeSwatch(`lane-${band.key}`),
			tables.wall ? `${what} for ${formatTime(samples.cost[i])}${woken}` : band.meaning],
		...samples.title[i]
			? [['title: ', make('strong', '', tables.titles[samples.title[i]])]] : [],
		...describeStack(profile, samples.node[i]),
		describeCause(profile, i, time),
	];
}

/**
 * @param {Profile} profile
 * @param {number} node
 */
function describeStack(profile, node) {
	const { codes, hasMore } = tellingFunctions(profile, node, FRAMES_TOLD);

	return [...codes.map(({ name }) => shortName(name)), ...hasMore ? ['…'] : []]
		.map((text) => [make('code', '', text)]);
}

/**
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {Span} span
 */
function describeGrowth(profile, threads, span) {
	const { bytes, node, nodeBytes } = growthWithin(profile, threads, span);
	const part = nodeBytes < bytes ? `, ${formatPercent(nodeBytes, bytes)} of it in` : ' in';

	return !bytes ? [['no growth']] : [
		['grew by ', make('strong', '', formatCost(profile.tables, bytes)), part],
		...describeStack(profile, node),
	];
}

/**
 * The lines of a tooltip: one thread's state and stack, or how many of a pool were in each state.
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {Span} span
 * @returns {(Node | string)[][]}
 */
export function describeMoment(profile, threads, span) {
	if (unrecordedTime(profile.tables, span) > (span[1] - span[0]) / 2)
		return [['not recorded: thprofd or its history was off, or the machine was']];
	if (profile.tables.memory)
		return describeGrowth(profile, threads, span);
	if (threads.length === 1) {
		const sample = mainSample(profile.samples, threads[0], span);

		return sample < 0 ? [['no sample']]
			: describeSample(profile, sample, (span[0] + span[1]) / 2);
	}

	const means = binSamples(profile, threads, span, 1);

	return profile.bands.map(({ key, name }, band) => !means[band] ? [] : [
		makeSwatch(`lane-${key}`),
		`${name}: ${means[band] < 0.05 ? '<0.1' : formatCount(means[band])} of ${threads.length}`,
	]);
}
