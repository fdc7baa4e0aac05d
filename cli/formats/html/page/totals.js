// Adds up the samples of some threads within a range of time.
import { bandMask } from './bands.js';
import { titleMask } from './titles.js';

/**
 * A range that reaches an end of the axis also has what sticks out there, so parts add up to all.
 * @param {Tables} tables
 * @param {Span | null} range
 * @returns {Span}
 */
export function openEnded({ duration }, range) {
	return [range && range[0] > 0 ? range[0] : -Infinity,
		range && range[1] < duration ? range[1] : Infinity];
}

/**
 * How much of a sample counts, from 0 to 1. A CPU sample is a moment. A wall sample is a stretch
 * of time, which may be far longer than the range.
 * @param {number} end
 * @param {number} length 0 for a moment
 * @param {number} from
 * @param {number} to
 */
export function partWithin(end, length, from, to) {
	if (end - length >= from && end < to)
		return 1;
	return length && Math.max(Math.min(end, to) - Math.max(end - length, from), 0) / length;
}

/**
 * Adds each node to its callers, and the nodes to their functions.
 * @param {CallTree} tree
 * @param {Totals} sums
 */
function addUpwards({ parent, code, owner, outermost }, sums) {
	const { selfCost, totalCost, totalCount, codeSelf, codeTotal } = sums;

	totalCost.set(selfCost);
	totalCount.set(sums.selfCount);
	for (let node = parent.length - 1; node > 0; node--) {
		if (!totalCost[node] && !totalCount[node])
			continue;
		totalCost[parent[node]] += totalCost[node];
		totalCount[parent[node]] += totalCount[node];
		codeSelf[code[owner[node]]] += selfCost[node];
		codeTotal[code[node]] += outermost[node] * totalCost[node];
	}
}

/**
 * @param {Profile} profile
 * @param {number[]} threads none for all
 * @param {Span | null} range
 * @param {number[]} bands see bandMask()
 * @param {string} title
 * @returns {Totals}
 */
export function sumSamples(profile, threads, range, bands, title) {
	const { tables, samples: { first, time, cost, count, node, band } } = profile;
	const [from, to] = openEnded(tables, range);
	const { counts, wall } = tables;
	const titled = title && titleMask(profile, title);
	const wanted = bandMask(profile, bands);
	const selfCost = new Float64Array(tables.nodes);
	const selfCount = new Float64Array(tables.nodes);
	const bandCost = new Float64Array(profile.bands.length);

	for (const thread of threads.length ? threads : tables.threads.keys()) {
		for (let i = first[thread], end = first[thread + 1]; i < end; i++) {
			const part = titled && !titled[i]
				? 0 : partWithin(time[i], wall ? cost[i] : 0, from, to);

			bandCost[band[i]] += part * cost[i];
			if (part && wanted[band[i]]) {
				selfCost[node[i]] += part * cost[i];
				selfCount[node[i]] += part * counts[count[i]];
			}
		}
	}
	return addUp(profile, selfCost, selfCount, bandCost);
}

/**
 * The totals that follow from what ends in each node.
 * @param {Profile} profile
 * @param {Float64Array} selfCost
 * @param {Float64Array} selfCount
 * @param {Float64Array} bandCost
 * @returns {Totals}
 */
export function addUp({ tables, tree }, selfCost, selfCount, bandCost) {
	const sums = {
		selfCost,
		selfCount,
		bandCost,
		totalCost: new Float64Array(tables.nodes),
		totalCount: new Float64Array(tables.nodes),
		codeSelf: new Float64Array(tables.functions.length),
		codeTotal: new Float64Array(tables.functions.length),
	};

	addUpwards(tree, sums);
	return sums;
}

/**
 * The cost of each thread within a range.
 * @param {Profile} profile
 * @param {Span | null} range
 * @param {number[]} bands none for all
 * @param {string} title
 */
export function sumThreads(profile, range, bands, title) {
	const titled = title && titleMask(profile, title);
	const { tables, samples: { first, time, cost, band } } = profile;
	const [from, to] = openEnded(tables, range);
	const wanted = bandMask(profile, bands);

	return Float64Array.from(tables.threads, (_, thread) => {
		let sum = 0;

		for (let i = first[thread], end = first[thread + 1]; i < end; i++) {
			if (wanted[band[i]] && (!titled || titled[i]))
				sum += cost[i] * partWithin(time[i], tables.wall ? cost[i] : 0, from, to);
		}
		return sum;
	});
}
