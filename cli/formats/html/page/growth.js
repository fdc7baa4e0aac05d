// The lanes of a memory recording. Its samples are bytes at a moment, and stand for no time.
import { memoize } from './memo.js';

/**
 * Calls `visit` for each sample within a span. The end of the recording belongs to the last span.
 * @param {Profile} profile
 * @param {Iterable<number>} threads
 * @param {Span} span
 * @param {(i: number) => void} visit
 */
function eachWithin({ samples: { first, time }, tables }, threads, [from, to], visit) {
	for (const thread of threads) {
		for (let i = first[thread]; i < first[thread + 1]; i++) {
			if (time[i] >= from && (time[i] < to || to >= tables.duration))
				visit(i);
		}
	}
}

/**
 * For each column and band, the bytes by which the threads grew.
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {Span} axis
 * @param {number} columns
 */
export function binGrowth(profile, threads, axis, columns) {
	const { samples: { time, cost, band }, bands } = profile;
	const bins = new Float64Array(columns * bands.length);
	const scale = columns / (axis[1] - axis[0]);

	eachWithin(profile, threads, axis, (i) => {
		const column = Math.min(Math.floor((time[i] - axis[0]) * scale), columns - 1);

		bins[column * bands.length + band[i]] += cost[i];
	});
	return bins;
}

/**
 * The bytes of each column.
 * @param {Float64Array} bins
 * @param {number} columns
 */
function sumColumns(bins, columns) {
	const sums = new Float64Array(columns);

	bins.forEach((bytes, i) => sums[Math.floor(i * columns / bins.length)] += bytes);
	return sums;
}

/** The most that any pool grew in one column. */
const peakOf = memoize(
	/** @type {(profile: Profile, from: number, to: number, columns: number) => number} */
	(profile, from, to, columns) => profile.pools.reduce((most, { threads }) => Math.max(most,
		...sumColumns(binGrowth(profile, threads, [from, to], columns), columns)), 0));

/**
 * For each column its bytes, and the part of a lane's height that they take. All lanes have one
 * scale. It is a square root, so that a steady leak shows beside a burst.
 * @param {Profile} profile
 * @param {Float64Array} bins
 * @param {Span} axis
 */
export function growthHeights(profile, bins, [from, to]) {
	const columns = bins.length / profile.bands.length;
	const peak = peakOf(profile, from, to, columns);

	return [...sumColumns(bins, columns)].map((bytes) => [bytes, Math.sqrt(bytes / peak)]);
}

/**
 * By how much some threads grew within a span, and the stack that has the most of it.
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {Span} span
 */
export function growthWithin(profile, threads, span) {
	const { cost, node } = profile.samples;
	/** @type {Map<number, number>} */
	const stacks = new Map();
	const growth = { bytes: 0, node: 0, nodeBytes: 0 };

	eachWithin(profile, threads, span, (i) => {
		const nodeBytes = (stacks.get(node[i]) ?? 0) + cost[i];

		stacks.set(node[i], nodeBytes);
		growth.bytes += cost[i];
		if (nodeBytes > growth.nodeBytes)
			Object.assign(growth, { node: node[i], nodeBytes });
	});
	return growth;
}
