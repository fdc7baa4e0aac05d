// What the tooltip says of a box of the flame graph.
import { MergedBox } from './boxes.js';
import { costChange, sideNames } from './diff.js';
import { make, makeFigure, makeSwatch } from './dom.js';
import { formatCost, formatCostChange, formatPercent, formatSamples } from './figures.js';
import { frameName, shortName } from './names.js';

/** @typedef {import('./layout.js').Pair} Pair */
/** @typedef {(Node | string)[]} Line */

const MEMBERS_TOLD = 4;
const NO_BOX = { cost: 0, count: 0 };

/**
 * @param {Tables} tables
 * @param {{cost: number, count: number}} part
 * @param {Box} whole
 * @returns {Line}
 */
function amountLine(tables, { cost, count }, whole) {
	return [
		make('strong', '', formatPercent(cost, whole.cost)), ' · ',
		...tables.timed ? [makeFigure(cost, formatCost(tables, cost)), ' · '] : [],
		makeFigure(count, formatSamples(tables, count)),
	];
}

/**
 * @param {Tables} tables
 * @param {number} before
 * @param {number} after
 * @returns {Line[]}
 */
function changeLines(tables, before, after) {
	const change = costChange(before, after);
	const ratio = before && after ? `${(after / before).toFixed(2)}×` : after ? 'new' : 'gone';

	return [
		[make('strong', '', makeFigure(change, formatCostChange(tables, change))), ` · ${ratio}`],
		[makeFigure(before, formatCost(tables, before)), ' before, ',
			makeFigure(after, formatCost(tables, after)), ' after'],
	];
}

/**
 * @param {Tables} tables
 * @param {Box} box
 * @returns {Line[]}
 */
function identityLines(tables, box) {
	const code = tables.functions[tables.frames[box.frame]?.code];

	if (box instanceof MergedBox) {
		return [...box.members.slice(0, MEMBERS_TOLD).map(
			({ frame }) => [make('code', '', shortName(frameName(tables, frame)))]),
		box.members.length > MEMBERS_TOLD ? ['…'] : []];
	}
	return !code ? [] : [code.module ? [makeSwatch(code.kind), code.module] : [],
		[make('small', '', 'Ctrl-click for its callers and callees')]];
}

/**
 * @param {Tables} tables
 * @param {Pair} pair
 * @param {Pair} root
 * @param {0 | 1} side
 * @returns {Line[]}
 */
export function describeBox(tables, { box, twin }, root, side) {
	const other = twin ?? NO_BOX;
	const [before, after] = side ? [other, box] : [box, other];
	const figures = tables.diff ? changeLines(tables, before.cost, after.cost) : [
		amountLine(tables, box, root.box),
		root.twin
			? [...amountLine(tables, other, root.twin), ` in ${sideNames(tables)[1 - side]}`]
			: [],
	];

	return [...figures, ...identityLines(tables, box)];
}
