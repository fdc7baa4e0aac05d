// Totals as the boxes of a flame graph, in either direction. A box's children are only worked
// out when it is wide enough to be drawn.
import { memoize } from './memo.js';
import { findDepths } from './tree.js';

/**
 * For each node, the cost of the samples with a match in it or under it.
 * @param {CallTree} tree
 * @param {Totals} sums
 * @param {Match} match
 */
function sumMatchesBelow({ parent, frame }, { totalCost }, match) {
	const costs = new Float64Array(parent.length);

	for (let node = parent.length - 1; node > 0; node--) {
		if (match.frames[frame[node]])
			costs[node] = totalCost[node];
		costs[parent[node]] += costs[node];
	}
	return costs;
}

/**
 * For each node, the depth of the outermost match in its stack, or 0.
 * @param {CallTree} tree
 * @param {Uint16Array} depths
 * @param {Match} match
 */
function findMatchesAbove({ parent, frame }, depths, match) {
	const found = new Uint16Array(parent.length);

	for (let node = 1; node < parent.length; node++)
		found[node] = found[parent[node]] || match.frames[frame[node]] * depths[node];
	return found;
}

/**
 * What the boxes of a graph with the root on top share.
 * @typedef {object} Descent
 * @property {CallTree} tree
 * @property {Totals} sums
 * @property {(match: Match) => Float64Array} matchesBelow
 */

/** @implements {Box} */
class CalleeBox {
	/** @type {Map<number, Box> | undefined} */
	#children;

	/**
	 * @param {Descent} descent
	 * @param {number} node
	 */
	constructor(descent, node) {
		this.descent = descent;
		this.node = node;
		this.frame = node ? descent.tree.frame[node] : -1;
		this.cost = descent.sums.totalCost[node];
		this.count = descent.sums.totalCount[node];
	}

	children() {
		const { tree, sums } = this.descent;

		if (this.#children)
			return this.#children;
		this.#children = new Map();
		for (let node = tree.firstChild[this.node]; node; node = tree.nextSibling[node]) {
			if (sums.totalCost[node])
				this.#children.set(tree.frame[node], new CalleeBox(this.descent, node));
		}
		return this.#children;
	}

	/** @param {Match} match */
	matchedCost(match) {
		return this.descent.matchesBelow(match)[this.node];
	}

	/** @param {number[]} ends */
	addEnds(ends) {
		const { tree, sums } = this.descent;

		for (let row = [this.node], depth = 0; row.length; depth++) {
			const next = [];

			for (const node of row) {
				ends[depth] = (ends[depth] ?? 0) + sums.selfCost[node];
				for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child]) {
					if (sums.totalCost[child])
						next.push(child);
				}
			}
			row = next;
		}
	}
}

/**
 * What the boxes of an inverted graph share. A stack is known by its innermost node.
 * @typedef {object} Climb
 * @property {CallTree} tree
 * @property {Totals} sums
 * @property {Uint16Array} depths
 * @property {(match: Match) => Uint16Array} matchesAbove
 * @property {Uint32Array} reached by stack: the node that decides on the child, or 0 at the top
 */

/** @implements {Box} */
class CallerBox {
	/** @type {Map<number, Box> | undefined} */
	#children;
	cost = 0;
	count = 0;

	/**
	 * @param {Climb} climb
	 * @param {number} frame
	 * @param {number} level 0 for the root
	 * @param {Uint32Array} stacks a part of its parent's, which it may reorder
	 */
	constructor(climb, frame, level, stacks) {
		this.climb = climb;
		this.frame = frame;
		this.level = level;
		this.stacks = stacks;
		for (const stack of stacks) {
			this.cost += climb.sums.selfCost[stack];
			this.count += climb.sums.selfCount[stack];
		}
	}

	children() {
		return this.#children ??= this.#open();
	}

	#open() {
		const { tree, reached } = this.climb;
		/** @type {Map<number, number[]>} */
		const parts = new Map();
		/** @type {Map<number, Box>} */
		const children = new Map();
		let at = 0;

		for (const stack of this.stacks) {
			const node = reached[stack];

			if (!node) {
				this.stacks[at++] = stack;
				continue;
			}
			if (!parts.get(tree.frame[node])?.push(stack))
				parts.set(tree.frame[node], [stack]);
			reached[stack] = tree.parent[node];
		}
		for (const [frame, part] of parts) {
			const stacks = this.stacks.subarray(at, at += part.length);

			stacks.set(part);
			children.set(frame, new CallerBox(this.climb, frame, this.level + 1, stacks));
		}
		return children;
	}

	/** @param {Match} match */
	matchedCost(match) {
		const { tree: { owner }, sums, depths, matchesAbove } = this.climb;
		const found = matchesAbove(match);

		return this.stacks.reduce((cost, stack) => {
			const depth = found[owner[stack]];
			const isShown = depth && depth <= depths[owner[stack]] - this.level + 1;

			return isShown ? cost + sums.selfCost[stack] : cost;
		}, 0);
	}

	/** @param {number[]} ends */
	addEnds(ends) {
		const { tree, sums, depths } = this.climb;

		for (const stack of this.stacks) {
			const depth = depths[tree.owner[stack]] - this.level;

			ends[depth] = (ends[depth] ?? 0) + sums.selfCost[stack];
		}
	}
}

/**
 * Where frames are expected, a merged box is known by that of its first member, as a number
 * below -1. This turns either into the other.
 * @param {number} frame
 */
export function mergedFrame(frame) {
	return -2 - frame;
}

/**
 * Neighbours that are each too narrow to draw. Zoomed to, it has them as its children.
 * @implements {Box}
 */
export class MergedBox {
	/**
	 * @param {number} frame
	 * @param {Box[]} members
	 */
	constructor(frame, members) {
		this.frame = frame;
		this.members = members;
		this.cost = members.reduce((sum, box) => sum + box.cost, 0);
		this.count = members.reduce((sum, box) => sum + box.count, 0);
	}

	children() {
		return new Map(this.members.map((box) => [box.frame, box]));
	}

	/** @param {Match} match */
	matchedCost(match) {
		return this.members.reduce((sum, box) => sum + box.matchedCost(match), 0);
	}

	/** @param {number[]} ends */
	addEnds(ends) {
		for (const box of this.members)
			box.addEnds(ends);
	}
}

const depthsOf = memoize(findDepths);

/**
 * An inverted graph starts from the functions that have the own time, as the table shows it.
 * @param {CallTree} tree
 * @param {Totals} sums
 * @param {boolean} inverted
 * @returns {Box}
 */
export function rootBox(tree, sums, inverted) {
	if (!inverted) {
		const matchesBelow = memoize(
			(/** @type {Match} */ match) => sumMatchesBelow(tree, sums, match));

		return new CalleeBox({ tree, sums, matchesBelow }, 0);
	}

	const depths = depthsOf(tree);
	const matchesAbove = memoize(
		(/** @type {Match} */ match) => findMatchesAbove(tree, depths, match));
	const stacks = tree.owner.map((_, node) => node).filter((node) => node && sums.selfCost[node]);

	return new CallerBox({ tree, sums, depths, matchesAbove, reached: tree.owner.slice() },
		-1, 0, stacks);
}
