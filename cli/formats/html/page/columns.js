// The columns of figures in the table of functions.
import { formatChange, formatCost, formatCount, formatPercent } from './figures.js';

/**
 * @typedef {object} Column
 * @property {string} key in the URL
 * @property {string} heading
 * @property {string} meaning
 * @property {(code: number) => number} value NaN for none; rows are sorted by its size
 * @property {(value: number) => string} text
 * @property {number} [whole] if it has one, a cell also shows its share of that
 */

/**
 * Calls have neither a time nor a state, so they are shown only where neither is selected.
 * @param {Tables} tables
 * @param {State} state
 * @returns {Column[]}
 */
function callColumns({ calls }, { threads, range, bands }) {
	const selected = new Set(threads);
	/** @type {Map<number, number>} */
	const sums = new Map();

	if (!calls.length || range || bands.length)
		return [];
	for (const { thread, code, count } of calls) {
		const counts = !selected.size || selected.has(thread);

		sums.set(code, (sums.get(code) ?? 0) + (counts ? count : 0));
	}
	return [{
		key: 'calls',
		heading: 'Calls',
		meaning: 'the exact number of calls',
		value: (code) => sums.get(code) ?? NaN,
		text: formatCount,
	}];
}

/**
 * @param {Totals} sums
 * @param {'self' | 'total'} measure
 */
function costsBy(sums, measure) {
	return measure === 'self' ? sums.codeSelf : sums.codeTotal;
}

const MEASURES = /** @type {const} */ ([
	{ key: 'self', heading: 'Self', meaning: 'the time in the function itself' },
	{ key: 'total', heading: 'Total', meaning: 'the time in and under the function' },
]);

/**
 * Each side has shares of its own time, since two threads seldom ran equally long.
 * @param {Side[]} sides
 * @returns {Column[]}
 */
function comparingColumns(sides) {
	return MEASURES.flatMap(({ key, heading, meaning }) => {
		const [a, b] = sides.map(({ totals: sums, root }, side) => ({
			key: `${key}-${'ab'[side]}`,
			heading: `${heading} ${'AB'[side]}`,
			meaning: `${meaning}, on side ${'AB'[side]}`,
			value: (/** @type {number} */ code) => costsBy(sums, key)[code] / root.cost || 0,
			text: (/** @type {number} */ share) => formatPercent(share, 1),
		}));

		return [a, b, {
			key: `${key}-change`,
			heading: 'A − B',
			meaning: `the difference in ${meaning}, in percentage points`,
			value: (code) => a.value(code) - b.value(code),
			text: formatChange,
		}];
	});
}

/**
 * The columns, and among them the one that sorts the rows.
 * @param {Tables} tables
 * @param {Scene} scene
 * @returns {{columns: Column[], sorted: Column}}
 */
export function listColumns(tables, { state, sides }) {
	/** @type {Column[]} */
	const columns = sides.length > 1 ? comparingColumns(sides) : [
		...MEASURES.map((measure) => ({
			...measure,
			value: (/** @type {number} */ code) => costsBy(sides[0].totals, measure.key)[code],
			text: (/** @type {number} */ cost) => formatCost(tables, cost),
			whole: sides[0].root.cost,
		})),
		...callColumns(tables, state),
	];
	const usual = columns[sides.length > 1 ? 2 : 0];

	return { columns, sorted: columns.find(({ key }) => key === state.sort) ?? usual };
}
