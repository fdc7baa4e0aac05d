// One wait that was clicked: who held it up at that moment, and all that this thread did meanwhile.
import { addTo } from './causes.js';
import { clampSpan } from './fragment.js';
import { makeLink } from './link.js';
import { mainSample } from './moment.js';
import { addUp } from './totals.js';
import { partAt, partsOf } from './waits.js';

/**
 * The change that selects a wait and shows its cause at some moment.
 * @param {Profile} profile
 * @param {number} thread
 * @param {number} sample
 * @param {number} moment
 * @returns {Partial<State> | null} none unless another thread held the wait up
 */
export function chooseWait(profile, thread, sample, moment) {
	const end = profile.samples.time[sample];
	const range = clampSpan(profile.tables, end - profile.samples.cost[sample], end);
	const part = partAt(profile, sample, moment);

	return range && part && profile.tables.waits?.chains[part.chain].holders.length
		? { threads: [thread], range, cause: part.chain, moment, bands: [], title: '', zoom: [] }
		: null;
}

/**
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {Span | null} range
 * @param {number} moment
 * @returns {Cause | undefined} none unless the selection is one that chooseWait() makes
 */
export function followWait(profile, threads, range, moment) {
	const { waits, gapless } = profile.tables;
	const sample = range && threads.length === 1
		? mainSample(profile.samples, threads[0], range) : -1;
	const clicked = sample < 0 ? undefined : partAt(profile, sample, moment);
	const holder = clicked && waits?.chains[clicked.chain].holders[0];

	if (!waits || !clicked || holder === undefined)
		return undefined;

	const parts = partsOf(profile, sample);
	const held = parts.filter(({ chain }) => waits.chains[chain].holders[0] === holder);
	/** @type {Map<number, number>} */
	const chains = new Map();
	let first = parts.findIndex(({ span }) => span[1] === clicked.span[1]);
	let end = first + 1;
	let ns = 0;

	while (parts[first - 1]?.chain === clicked.chain)
		first--;
	while (parts[end]?.chain === clicked.chain)
		end++;
	for (const { chain, span: [from, to] } of held) {
		addTo(chains, chain, to - from);
		ns += to - from;
	}
	return {
		scope: { threads, range, bands: [], title: '' },
		ns,
		doubtful: false,
		chains,
		followed: {
			link: makeLink(profile, threads[0], parts.slice(first, end)),
			held: held.map(({ span }) => span),
			isSampled: gapless &&
				Boolean(profile.tables.threads[waits.holders[holder].lane]?.samples),
		},
	};
}

/**
 * The holder's own samples, for as long as it held the wait up.
 * @param {Profile} profile
 * @param {Followed} followed
 * @param {Float64Array} bandCost of the selection
 */
export function sumHolder(profile, { link: { holders: [{ lane }] }, held }, bandCost) {
	const { tables, samples: { first, time, cost, count, node } } = profile;
	const selfCost = new Float64Array(tables.nodes);
	const selfCount = new Float64Array(tables.nodes);

	// Samples are in the order of their ends, so the stretches that they can reach only grow.
	for (let i = first[lane], begun = 0; i < first[lane + 1]; i++) {
		const start = time[i] - cost[i];

		while (begun < held.length && held[begun][0] < time[i])
			begun++;
		for (let at = begun - 1; at >= 0 && held[at][1] > start && cost[i]; at--) {
			const ns = Math.min(held[at][1], time[i]) - Math.max(held[at][0], start);

			selfCost[node[i]] += ns;
			selfCount[node[i]] += ns / cost[i] * tables.counts[count[i]];
		}
	}
	return addUp(profile, selfCost, selfCount, bandCost);
}
