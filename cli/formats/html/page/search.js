// Which frames a search means, and how much of a selection has one of them in its stack.

/**
 * The search for just this function.
 * @param {Code} code
 */
export function exactSearch(code) {
	return `"${code.name}"`;
}

/**
 * @param {string} search text in any case, a "whole name", or a /regular expression/
 * @returns {(name: string) => boolean}
 */
function nameTest(search) {
	const inner = search.slice(1, -1);
	const lower = search.toLowerCase();

	if (/^".+"$/.test(search))
		return (name) => name === inner;
	if (!/^\/.+\/$/.test(search))
		return (name) => name.toLowerCase().includes(lower);

	const expression = new RegExp(inner);

	return (name) => expression.test(name);
}

/**
 * @param {Tables} tables
 * @param {string} search
 * @returns {Match | null}
 */
export function findMatch({ functions, frames }, search) {
	if (!search)
		return null;

	/** @type {(name: string) => boolean} */
	let test = () => false;
	let error = '';

	try {
		test = nameTest(search);
	} catch (problem) {
		error = problem instanceof Error ? problem.message : String(problem);
	}

	const named = Uint8Array.from(functions, (code) => Number(test(code.name)));
	const codes = named.slice();
	const matches = Uint8Array.from(frames, ({ code, name }) => {
		const found = named[code] || Number(name !== undefined && test(name));

		codes[code] |= found;
		return found;
	});

	return { frames: matches, codes, exact: /^".+"$/.test(search), error };
}

/**
 * A sample counts once, however many of its frames match.
 * @param {CallTree} tree
 * @param {Totals} sums
 * @param {Match} match
 */
export function matchedCost({ parent, frame }, { selfCost }, match) {
	const within = new Uint8Array(parent.length);
	let cost = 0;

	for (let node = 1; node < parent.length; node++) {
		within[node] = within[parent[node]] | match.frames[frame[node]];
		cost += within[node] * selfCost[node];
	}
	return cost;
}
