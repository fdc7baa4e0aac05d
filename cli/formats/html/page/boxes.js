// Totals as the boxes of a flame graph, in either direction. A box's children are only worked
// out when it is wide enough to be drawn.

/** @implements {Box} */
class CalleeBox {
	/** @type {Map<number, Box> | undefined} */
	#children;

	/**
	 * @param {CallTree} tree
	 * @param {Totals} sums
	 * @param {number} node
	 */
	constructor(tree, sums, node) {
		this.tree = tree;
		this.sums = sums;
		this.node = node;
		this.frame = node ? tree.frame[node] : -1;
		this.cost = sums.totalCost[node];
		this.count = sums.totalCount[node];
	}

	children() {
		const { tree, sums } = this;

		if (this.#children)
			return this.#children;
		this.#children = new Map();
		for (let node = tree.firstChild[this.node]; node; node = tree.nextSibling[node]) {
			if (sums.totalCost[node])
				this.#children.set(tree.frame[node], new CalleeBox(tree, sums, node));
		}
		return this.#children;
	}
}

/**
 * The stacks of an inverted graph, each known by its innermost node. A stack is in the list of one
 * box, and moves on to a child's when that box is opened.
 * @typedef {object} Climb
 * @property {CallTree} tree
 * @property {Totals} sums
 * @property {Uint32Array} next the next stack in the same list, or 0
 * @property {Uint32Array} reached the node whose frame decides on the child, or 0 at the top
 */

/** @implements {Box} */
class CallerBox {
	/** @type {Map<number, CallerBox> | undefined} */
	#children;
	#stacks = 0;
	cost = 0;
	count = 0;

	/**
	 * @param {Climb} climb
	 * @param {number} frame
	 */
	constructor(climb, frame) {
		this.climb = climb;
		this.frame = frame;
	}

	/** @param {number} stack */
	add(stack) {
		this.climb.next[stack] = this.#stacks;
		this.#stacks = stack;
		this.cost += this.climb.sums.selfCost[stack];
		this.count += this.climb.sums.selfCount[stack];
	}

	children() {
		const { tree, next, reached } = this.climb;

		this.#children ??= new Map();
		while (this.#stacks) {
			const stack = this.#stacks;
			const node = reached[stack];

			this.#stacks = next[stack];
			if (!node)
				continue;

			const frame = tree.frame[node];
			let child = this.#children.get(frame);

			if (!child)
				this.#children.set(frame, child = new CallerBox(this.climb, frame));
			reached[stack] = tree.parent[node];
			child.add(stack);
		}
		return this.#children;
	}
}

/**
 * An inverted graph starts from the functions that have the own time, as the table shows it.
 * @param {CallTree} tree
 * @param {Totals} sums
 * @param {boolean} inverted
 * @returns {Box}
 */
export function rootBox(tree, sums, inverted) {
	if (!inverted)
		return new CalleeBox(tree, sums, 0);

	const next = new Uint32Array(tree.owner.length);
	const root = new CallerBox({ tree, sums, next, reached: tree.owner.slice() }, -1);

	for (let node = 1; node < next.length; node++) {
		if (sums.selfCost[node])
			root.add(node);
	}
	return root;
}
