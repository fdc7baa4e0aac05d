// Walks over the tree of all stacks.

/**
 * For each node, 1 unless one of its callers has the same key. With these, a sum counts a sample
 * once however deep a recursion is.
 * @param {Pick<CallTree, 'parent' | 'firstChild' | 'nextSibling'>} tree
 * @param {Uint32Array} keys by node
 * @param {number} limit above the greatest key
 */
export function findOutermost({ parent, firstChild, nextSibling }, keys, limit) {
	const outermost = new Uint8Array(keys.length);
	const onPath = new Uint32Array(limit);

	for (let node = firstChild[0]; node;) {
		outermost[node] = onPath[keys[node]]++ ? 0 : 1;
		if (firstChild[node]) {
			node = firstChild[node];
			continue;
		}
		for (; node; node = parent[node]) {
			onPath[keys[node]]--;
			if (nextSibling[node])
				break;
		}
		node = nextSibling[node];
	}
	return outermost;
}

/**
 * For each node, how many frames its stack has.
 * @param {CallTree} tree
 */
export function findDepths({ parent }) {
	const depths = new Uint16Array(parent.length);

	for (let node = 1; node < parent.length; node++)
		depths[node] = depths[parent[node]] + 1;
	return depths;
}
