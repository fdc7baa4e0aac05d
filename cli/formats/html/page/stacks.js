// Picks out of stacks what tells a reader most: the program's own functions.

/** As in cli/analysis/heavy_path.c. */
const MAX_PLUMBING = 6;

/**
 * @param {Profile} profile
 * @param {number} node
 */
function codeOf({ tables, tree }, node) {
	return tables.functions[tree.code[node]];
}

/**
 * The innermost node, from this one outwards, that is a function of the program; or 0.
 * @param {Profile} profile
 * @param {number} node
 */
function ownNode(profile, node) {
	while (node && codeOf(profile, node).role === 'library')
		node = profile.tree.parent[node];
	return node;
}

/**
 * The same, past those that only wait or wake for their callers.
 * @param {Profile} profile
 * @param {number} node
 */
export function withoutPlumbing(profile, node) {
	let own = ownNode(profile, node);

	for (let i = 0; own && i < MAX_PLUMBING && codeOf(profile, own).role === 'plumbing'; i++)
		own = ownNode(profile, profile.tree.parent[own]) || own;
	return own;
}

/** By node, and all zero between the calls of heavyPath(), of which there can be thousands. */
let pathCosts = new Float64Array(0);

/**
 * From the root on, takes the callee with the most time for as long as that has this share of all.
 * @param {CallTree} tree
 * @param {number[]} costs nodes and their times, by turns
 * @param {number} leastShare
 */
export function heavyPath({ parent, firstChild, nextSibling }, costs, leastShare) {
	const sums = pathCosts.length < parent.length ? new Float64Array(parent.length) : pathCosts;
	let [path, all] = [0, 0];

	for (let i = 0; i < costs.length; i += 2) {
		all += costs[i + 1];
		for (let node = costs[i]; node; node = parent[node])
			sums[node] += costs[i + 1];
	}
	for (let next = 0; ; path = next, next = 0) {
		for (let child = firstChild[path]; child; child = nextSibling[child])
			next = sums[child] && sums[child] >= sums[next] ? child : next;
		if (!next || sums[next] < leastShare * all)
			break;
	}
	for (let i = 0; i < costs.length; i += 2) {
		for (let node = costs[i]; sums[node]; node = parent[node])
			sums[node] = 0;
	}
	pathCosts = sums;
	return path;
}

/**
 * The innermost node, from this one outwards, that is a function of the program and has a name.
 * @param {Profile} profile
 * @param {number} node
 */
function namedNode(profile, node) {
	let own = ownNode(profile, node);

	while (own && codeOf(profile, own).unnamed)
		own = ownNode(profile, profile.tree.parent[own]);
	return own;
}

/**
 * The function that a stack is said to be in. Plumbing says more than an address does.
 * @param {Profile} profile
 * @param {number} node
 */
export function placeNode(profile, node) {
	const last = withoutPlumbing(profile, node);
	let place = 0;

	for (let at = namedNode(profile, node); at && at >= last;) {
		place = at;
		at = namedNode(profile, profile.tree.parent[at]);
	}
	return place || namedNode(profile, last);
}

/** @param {Code} code */
export function briefName({ brief, name }) {
	return brief ?? name;
}

/**
 * The innermost first: the function that the program called to wait or to have work done, and then
 * its own. If it has none with a name, as in a kernel thread, all count.
 * @param {Profile} profile
 * @param {number} node
 * @param {number} most
 * @returns {{codes: Code[], hasMore: boolean}}
 */
export function tellingFunctions(profile, node, most) {
	const { parent, owner } = profile.tree;
	const last = placeNode(profile, node);
	const hasOwn = last > 0;
	const nodes = [];
	let called = 0;

	for (let at = node; hasOwn && at !== last; at = parent[at])
		called = codeOf(profile, at).kind === 'marker' ? called : at;
	if (called)
		nodes.push(called);
	for (let at = hasOwn ? last : owner[node]; at && nodes.length <= most;) {
		nodes.push(at);
		at = hasOwn ? namedNode(profile, parent[at]) : parent[at];
	}
	return {
		codes: nodes.slice(0, most).map((at) => codeOf(profile, at)),
		hasMore: nodes.length > most,
	};
}

/**
 * The outermost named function of a stack that another stack lacks, if there is one.
 * @param {Profile} profile
 * @param {number} node
 * @param {number} other
 */
export function distinction(profile, node, other) {
	const { parent } = profile.tree;
	/** @param {number} from */
	const codesOf = (from) => {
		const codes = [];

		for (let at = namedNode(profile, from); at; at = namedNode(profile, parent[at]))
			codes.push(codeOf(profile, at));
		return codes.reverse();
	};
	const others = new Set(codesOf(other));

	return codesOf(node).find((code) => !others.has(code));
}
