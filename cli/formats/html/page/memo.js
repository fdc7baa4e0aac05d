// Spares work whose inputs have not changed.

/**
 * Makes a function that tells whether any argument differs from its previous call's.
 * @returns {(...inputs: unknown[]) => boolean}
 */
export function watcher() {
	/** @type {unknown[] | null} */
	let last = null;

	return (...inputs) => {
		const changed = !last || last.some((input, i) => input !== inputs[i]);

		last = inputs;
		return changed;
	};
}

/**
 * Makes a function remember its last result.
 * @template {unknown[]} Inputs
 * @template Result
 * @param {(...inputs: Inputs) => Result} compute
 * @returns {(...inputs: Inputs) => Result}
 */
export function memoize(compute) {
	const changed = watcher();
	/** @type {Result} */
	let result;

	return (...inputs) => changed(...inputs) ? result = compute(...inputs) : result;
}
