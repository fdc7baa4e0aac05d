// Which threads a choice puts on each side of a comparison. None is ever on both.

/** @typedef {Pick<State, 'threads' | 'versus'>} Sides */

/**
 * @param {Iterable<number>} ids
 * @param {number[]} taken
 */
function without(ids, taken) {
	const gone = new Set(taken);

	return [...ids].filter((id) => !gone.has(id));
}

/**
 * The selection keeps what both have. If it is empty, it is all threads but the other side's.
 * @param {Tables} tables
 * @param {number[]} threads
 * @param {number[]} versus
 * @returns {Sides}
 */
export function partSides(tables, threads, versus) {
	const selected = threads.length || !versus.length
		? threads : without(tables.threads.keys(), versus);

	return { threads: selected, versus: selected.length ? without(versus, selected) : [] };
}

/**
 * Selects threads. If all of them come from the other side, those that they replace go there.
 * @param {Sides} sides
 * @param {number[]} chosen
 * @returns {Sides}
 */
export function selectThreads({ threads, versus }, chosen) {
	const others = without(chosen, versus).length ? versus : [...versus, ...threads];

	return { threads: chosen, versus: chosen.length ? without(others, chosen) : [] };
}

/**
 * Compares the selection with a row, or with what that has besides. A row that is all selected
 * leaves the selection, and is compared with all other threads if nothing is left.
 * @param {Tables} tables
 * @param {Sides} sides
 * @param {number[]} row
 */
export function compareWith(tables, { threads }, row) {
	const isSelected = !without(row, threads).length;

	return partSides(tables, isSelected ? without(threads, row) : threads, row);
}
