// The link from a wait to the lanes of the threads that held it up.
import { MOSTLY, addTo, ranked } from './causes.js';
import { byId, make } from './dom.js';
import { shortName } from './names.js';
import { threadLabel } from './pools.js';
import { ROW_HEIGHT } from './rows.js';
import { briefName, heavyPath, placeNode } from './stacks.js';
import { partsOf, visitParts } from './waits.js';

const LINK_NAME_LETTERS = 40;

/** Past this part of the axis, a label stands to the left of its stretch. */
const LAST_LABEL_PLACE = 0.6;

/**
 * That of the selection's wait which lost the most time to a cause. The culprit's own
 * wait has no link, so it counts only if there is no other.
 * @param {Profile} profile
 * @param {Cause} cause
 * @returns {Link}
 */
export function findLink(profile, { scope, chains: own }) {
	const parts = /** @type {Parts} */ (profile.parts);
	const waits = /** @type {WaitTables} */ (profile.tables.waits);
	const linked = [...own.keys()].filter((chain) => waits.chains[chain].holders.length);
	const chains = new Set(linked.length ? linked : own.keys());
	let [best, current] = [0, 1].map(() => ({ sample: -1, thread: 0, ns: 0 }));
	/** @type {Map<number, number>} */
	const times = new Map();

	visitParts(profile, scope, (part, ns, sample, thread) => {
		if (!chains.has(parts.chain[part]))
			return;
		if (current.sample !== sample)
			current = { sample, thread, ns: 0 };
		current.ns += ns;
		best = current.ns > best.ns ? current : best;
	});

	const all = partsOf(profile, best.sample).filter(({ chain }) => chains.has(chain));

	for (const { chain, span } of all)
		addTo(times, chain, span[1] - span[0]);

	const [main] = ranked(times);

	return makeLink(profile, best.thread, all.filter(({ chain }) => chain === main));
}

/**
 * @param {Profile} profile
 * @param {number} waiter
 * @param {ReturnType<typeof partsOf>} stretch parts of one wait, with one chain
 * @returns {Link}
 */
export function makeLink(profile, waiter, stretch) {
	const waits = /** @type {WaitTables} */ (profile.tables.waits);
	const { holders, ran, hasWaitersStack } = waits.chains[stretch[0].chain];
	const costs = stretch.flatMap((part) => [part.node, part.span[1] - part.span[0]]);
	const node = placeNode(profile, heavyPath(profile.tree, costs, MOSTLY));
	const code = node ? profile.tree.code[node] : null;
	const name = code === null || hasWaitersStack ? '' : briefName(profile.tables.functions[code]);

	return {
		waiter,
		holders: holders.map((id) => waits.holders[id]),
		span: [stretch[0].span[0], stretch[stretch.length - 1].span[1]],
		code,
		doing: name ? ` ${ran ? 'ran' : 'was in'} ${shortName(name, LINK_NAME_LETTERS)}` : '',
	};
}

/**
 * The threads of a link that have lanes, from the waiter on.
 * @param {Link | null} link
 */
export function linkedThreads(link) {
	return link ? [link.waiter, ...link.holders.flatMap(({ lane }) => lane < 0 ? [] : lane)] : [];
}

/**
 * Frames the stretch in each lane, and draws an arrow from each lane to the next.
 * @param {Link | null} link
 * @param {number[]} places the rows of linkedThreads()
 * @param {(time: number) => number} placeOf on the axis, from 0 to 1
 */
export function drawLink(link, places, placeOf) {
	const [from, to] = link ? link.span.map(placeOf) : [0, 0];

	if (!link || places.includes(-1) || to === 0 || from === 1)
		return byId('link').replaceChildren();

	/** @type {(className: string, left: number, top: number, text?: string) => HTMLElement} */
	const mark = (className, left, top, text = '') => {
		const element = make('div', className, text);

		element.style.left = `${100 * left}%`;
		element.style.top = `${top * ROW_HEIGHT}px`;
		return element;
	};
	const frames = places.map((place) => mark('stretch', from, place));
	const arrows = places.slice(1).flatMap((place, hop) => {
		const arrow = mark(`arrow ${place > places[hop] ? 'down' : 'up'}`,
			from + (to - from) * (hop + 1) / places.length, Math.min(place, places[hop]) + 0.5);

		arrow.style.height = `${Math.abs(place - places[hop]) * ROW_HEIGHT}px`;
		return place === places[hop] ? [] : arrow;
	});
	const culprit = link.holders.at(-1);
	const [side, edge] = to < LAST_LABEL_PLACE ? ['after', to]
		: from > 1 - LAST_LABEL_PLACE ? ['before', from] : ['inside', from];

	for (const frame of frames)
		frame.style.width = `${100 * (to - from)}%`;
	return byId('link').replaceChildren(...frames, ...arrows, !culprit ? ''
		: mark(`caption ${side}`, edge, places[places.length - 1], culprit.lane < 0
			? `held up by ${threadLabel(culprit)}, which has no lane here`
			: threadLabel(culprit) + link.doing));
}
