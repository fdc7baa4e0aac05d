// Adds up the parts of the selection's waits to the causes that "thprofctl why" gives for it.
import { formatCount } from './figures.js';
import { memoize } from './memo.js';
import { threadLabel } from './pools.js';
import { heavyPath, withoutPlumbing } from './stacks.js';
import { addUp } from './totals.js';
import { visitParts } from './waits.js';

/** As in cli/analysis/causes.c: the shares at which a path is the main one, or typical. */
export const MOSTLY = 0.5;
const TYPICAL = 0.2;

const NAMED_POOLS = 2;

/**
 * @template Key
 * @param {Map<Key, number>} sums
 * @param {Key} key
 * @param {number} ns
 */
export function addTo(sums, key, ns) {
	sums.set(key, (sums.get(key) ?? 0) + ns);
}

/**
 * The keys, the heaviest first.
 * @template Key
 * @param {Map<Key, number>} sums
 */
export function ranked(sums) {
	return [...sums].sort((a, b) => b[1] - a[1]).map(([key]) => key);
}

/** For each chain a number that it shares with those of its kind and, if that ran, its culprit. */
const numberGroups = memoize((/** @type {Chain[]} */ chains) => {
	/** @type {Map<string, number>} */
	const known = new Map();

	return Uint32Array.from(chains, ({ kind, doubtful, holders, ran }) => {
		const key = `${kind} ${doubtful} ${ran && holders.at(-1)}`;

		return known.get(key) ?? known.set(key, known.size).size - 1;
	});
});

/**
 * Threads of one pool that mostly ran the same are one cause, and one that ran something else is
 * not. That depends on the selection, so it is the one step that is left to the page.
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {Span | null} range
 * @param {number[]} bands
 * @param {string} title
 * @returns {Cause[]} the costliest first
 */
export function findCauses(profile, threads, range, bands, title) {
	const { parts, tables: { waits } } = profile;

	if (!parts || !waits)
		return [];

	const scope = { threads, range, bands, title };
	const sums = new Float64Array(waits.chains.length);
	const groups = numberGroups(waits.chains);
	const hasRun = Uint8Array.from(waits.chains, ({ ran }) => Number(ran));
	/** @type {Map<number, number[]>} by group */
	const costs = new Map();
	/** @type {Map<number, Cause>} */
	const ofGroups = new Map();
	/** @type {Map<string, Cause>} */
	const causes = new Map();

	visitParts(profile, scope, (part, ns) => {
		const chain = parts.chain[part];

		sums[chain] += ns;
		if (!hasRun[chain] || parts.node[part] === waits.noFrames)
			return;
		if (!costs.has(groups[chain]))
			costs.set(groups[chain], []);
		costs.get(groups[chain])?.push(parts.node[part], ns);
	});
	waits.chains.forEach(({ kind, doubtful = false }, chain) => {
		let cause = ofGroups.get(groups[chain]);

		if (!sums[chain])
			return;
		if (!cause) {
			const ran = costs.get(groups[chain]);
			const path = ran ? withoutPlumbing(profile, heavyPath(profile.tree, ran, MOSTLY)) : 0;
			const key = `${kind} ${doubtful} ${path}`;

			cause = causes.get(key) ?? { scope, ns: 0, doubtful, chains: new Map() };
			causes.set(key, cause);
			ofGroups.set(groups[chain], cause);
		}
		cause.ns += sums[chain];
		cause.chains.set(chain, sums[chain]);
	});
	return [...causes.values()].sort((a, b) => b.ns - a.ns);
}

/**
 * For each of some causes who waited, whether some of them never did so in the typical way, and the
 * typical stack at the end of its chains.
 * @param {Profile} profile
 * @param {Scope} scope
 * @param {Cause[]} causes
 */
export function examineCauses(profile, scope, causes) {
	const { parts, tables: { waits } } = profile;

	if (!parts || !waits)
		return [];

	/** @type {{waiters: Map<number, number>, costs: number[], alike: Set<number>}[]} */
	const found = causes.map(() => ({ waiters: new Map(), costs: [], alike: new Set() }));
	const told = causes.map(({ chains }) => tellChains(waits, chains).typical);
	const places = new Int32Array(waits.chains.length).fill(-1);

	causes.forEach(({ chains }, place) => chains.forEach((_, chain) => places[chain] = place));
	visitParts(profile, scope, (part, ns, _sample, thread) => {
		const place = places[parts.chain[part]];

		if (place < 0)
			return;

		const { lock, way } = waits.chains[parts.chain[part]];

		addTo(found[place].waiters, thread, ns);
		if (way === told[place].way && (!told[place].lock || lock === told[place].lock))
			found[place].alike.add(thread);
		if (parts.node[part] !== waits.noFrames)
			found[place].costs.push(parts.node[part], ns);
	});
	return found.map(({ waiters, costs, alike }) => ({
		waiters: ranked(waiters),
		isVaried: alike.size < waiters.size,
		node: heavyPath(profile.tree, costs, TYPICAL),
	}));
}

/**
 * The stacks at the end of a cause's chains, each with the time that was lost to it.
 * @param {Profile} profile
 * @param {Cause} cause
 * @param {Float64Array} bandCost of the selection
 */
export function sumCulprits(profile, { scope, chains }, bandCost) {
	const { tables, samples: { cost, count } } = profile;
	const { chain, node } = /** @type {Parts} */ (profile.parts);
	const selfCost = new Float64Array(tables.nodes);
	const selfCount = new Float64Array(tables.nodes);

	visitParts(profile, scope, (part, ns, sample) => {
		if (!chains.has(chain[part]))
			return;
		selfCost[node[part]] += ns;
		selfCount[node[part]] += ns / cost[sample] * tables.counts[count[sample]];
	});
	return addUp(profile, selfCost, selfCount, bandCost);
}

/**
 * Such as "janitor (25)", or "worker-* (6 threads), logger (31) and 2 more".
 * @param {(Thread | Holder)[]} threads those with the most time first
 */
export function nameThreads(threads) {
	/** @param {Thread | Holder} thread */
	const keyOf = ({ process, pool }) => `${process}\n${pool}`;
	const pools = [...new Set(threads.map(keyOf))].slice(0, NAMED_POOLS)
		.map((key) => threads.filter((thread) => keyOf(thread) === key));
	const left = threads.length - pools.flat().length;
	const names = pools.map((members) => members.length > 1
		? `${members[0].pool} (${formatCount(members.length)} threads)`
		: threadLabel(members[0]));

	return left ? `${names.join(', ')} and ${formatCount(left)} more` : names.join(' and ');
}

/**
 * The sentence of the typical one of some chains, as the text before, of and after its culprits.
 * @param {WaitTables} waits
 * @param {Map<number, number>} chains with their times
 * @param {boolean} [isVaried] see examineCauses()
 */
export function tellChains(waits, chains, isVaried = false) {
	const all = ranked(chains).map((id) => waits.chains[id]);
	/** @type {Map<number | undefined, number>} */
	const times = new Map();

	chains.forEach((ns, id) => addTo(times, waits.chains[id].holders.at(-1), ns));

	const culprits = ranked(times);
	const typical = all.find(({ holders }) => holders.at(-1) === culprits[0]) ?? all[0];
	const { start, widerStart = start, rest, place } = typical;
	const named = culprits.flatMap((id) => id === undefined ? [] : waits.holders[id]);

	return {
		typical,
		start: isVaried ? `in several ways, such as ${waits.texts[start]}`
			: waits.texts[all.some((other) => other.place !== place) ? widerStart : start],
		culprits: rest === undefined ? '' : nameThreads(named),
		rest: rest === undefined ? '' : waits.texts[rest],
	};
}
