// The columns of figures in the table of functions.
import { costChange, sideNames } from './diff.js';
import { formatChange, formatCost, formatCostChange, formatCount, formatPercent } from './figures.js';

/**
 * @typedef {object} Column
 * @property {string} key in the URL
 * @property {string} heading
 * @property {string} meaning
 * @property {(code: number) => number} value NaN for none; rows are sorted by its size
 * @property {(value: number) => string} text
 * @property {number} [whole] if it has one, a cell also shows its share of that
 * @property {(value: number) => string} [tone] the class of a cell that stands out
 */

/** @typedef {{key: string, heading: string, meaning: string}} Measure */

/** Smaller differences of shares do not stand out. */
const NOTABLE_CHANGE = 0.01;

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

const MEASURES = /** @type {const} */ ([
	{ key: 'self', costs: 'codeSelf', heading: 'Self', meaning: 'the cost of the function itself' },
	{ key: 'total', costs: 'codeTotal', heading: 'Total', meaning: 'the cost in and under it' },
]);

/**
 * Each side has shares of its own time, since two threads seldom ran equally long.
 * @param {Measure} measure
 * @param {(side: number, id: number) => number} share
 * @returns {Column[]}
 */
function shareColumns({ key, heading, meaning }, share) {
	return [...['A', 'B'].map((name, side) => ({
		key: `${key}-${'ab'[side]}`,
		heading: `${heading} ${name}`,
		meaning: `${meaning}, on side ${name}`,
		value: (/** @type {number} */ id) => share(side, id),
		text: (/** @type {number} */ part) => formatPercent(part, 1),
	})), {
		key: `${key}-change`,
		heading: 'A − B',
		meaning: `the difference in ${meaning}, in percentage points`,
		value: (id) => share(0, id) - share(1, id),
		text: formatChange,
		tone: (change) => Math.abs(change) < NOTABLE_CHANGE ? '' : change > 0 ? 'more-a' : 'more-b',
	}];
}

/**
 * The columns of "thprofctl diff".
 * @param {Tables} tables
 * @param {Measure} measure
 * @param {(side: number, id: number) => number} cost
 * @returns {Column[]}
 */
export function changeColumns(tables, { key, heading, meaning }, cost) {
	return [...sideNames(tables).map((name, side) => ({
		key: `${key}-${'ab'[side]}`,
		heading: name,
		meaning: `${meaning}, ${name.toLowerCase()}`,
		value: (/** @type {number} */ id) => cost(side, id),
		text: (/** @type {number} */ value) => formatCost(tables, value),
	})), {
		key: `${key}-change`,
		heading: heading ? `Δ ${heading}` : 'Change',
		meaning: `the change in ${meaning}`,
		value: (id) => costChange(cost(0, id), cost(1, id)),
		text: (change) => formatCostChange(tables, change),
		tone: (change) => !change ? '' : change > 0 ? 'more-b' : 'more-a',
	}];
}

/**
 * The columns of the own cost, and those of the total.
 * @param {Tables} tables
 * @param {{totals: FunctionCosts, root: Box}[]} sides
 * @returns {Column[][]}
 */
export function measureColumns(tables, sides) {
	return MEASURES.map((measure) => {
		/** @type {(side: number, code: number) => number} */
		const cost = (side, code) => sides[side].totals[measure.costs][code];

		if (tables.diff)
			return changeColumns(tables, measure, cost);
		if (sides.length > 1)
			return shareColumns(measure, (side, id) => cost(side, id) / sides[side].root.cost || 0);
		return [{
			...measure,
			value: (code) => cost(0, code),
			text: (value) => formatCost(tables, value),
			whole: sides[0].root.cost,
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
	const [self, total] = measureColumns(tables, sides);
	const columns = [...self, ...total, ...sides.length > 1 ? [] : callColumns(tables, state)];
	const sorted = columns.find(({ key }) => key === state.sort) ?? self[self.length - 1];

	return { columns, sorted };
}

/**
 * The functions that have any figure, the greatest first.
 * @param {Column[]} columns
 * @param {Column} sorted
 * @param {FunctionCosts} costs for those that are equal
 */
export function orderFunctions(columns, sorted, { codeTotal }) {
	const sizes = codeTotal.map((_, code) => Math.abs(sorted.value(code)) || 0);

	return [...codeTotal.keys()]
		.filter((code) => columns.some(({ value }) => value(code)))
		.sort((a, b) => sizes[b] - sizes[a] || codeTotal[b] - codeTotal[a] || a - b);
}
