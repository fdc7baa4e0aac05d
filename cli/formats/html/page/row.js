// The element of one row of the timeline.
import { make, makeFigure } from './dom.js';
import { formatCost, formatCount, plural } from './figures.js';
import { threadId, threadLabel } from './pools.js';
import { tellTitles, titlesOf } from './titles.js';

/** The threads of a pool differ at the end, so a long name loses its middle. */
const KEPT_LETTERS = 7;

/** @typedef {import('./rows.js').Row} Row */

/**
 * @param {Profile} profile
 * @param {Row} row
 */
export function rowTitle({ pools, tables }, { kind, pool, threads }) {
	return kind === 'pool' ? pools[pool].name : threadLabel(tables.threads[threads[0]]);
}

/**
 * What a row's name does not say: its title, its process or its unit.
 * @param {Profile} profile
 * @param {Row} row
 * @param {[number, number][]} titles
 */
function rowRemark({ pools, tables }, { kind, pool, threads }, titles) {
	const { name, process } = pools[pool];
	const thread = tables.threads[threads[0]];
	const isMember = kind === 'member' || kind === 'guest';
	const isByUnit = tables.grouping === 'unit';
	/** @type {(text: string) => string} */
	const unlessNamed = (text) => text === (kind === 'pool' ? name : thread.name) ? '' : text;

	if (isByUnit && !isMember)
		return unlessNamed(process);
	if (titles.length > 1)
		return `(${plural(titles.length, 'title')})`;
	if (isMember)
		return isByUnit ? unlessNamed(thread.process) : '';
	return titles.length || pools.some((other) => other.process && other.process !== process)
		? unlessNamed(process) : '';
}

/**
 * @param {Profile} profile
 * @param {Row} row
 */
function rowLabel(profile, row) {
	const { name, process } = profile.pools[row.pool];
	const thread = profile.tables.threads[row.threads[0]];
	const isPool = row.kind === 'pool';
	const titles = titlesOf(profile, row.threads);
	const letters = [...isPool ? name : thread.name];
	const label = make('span', 'label',
		make('span', 'name', make('span', '', letters.slice(0, -KEPT_LETTERS).join('')),
			make('span', '', letters.slice(-KEPT_LETTERS).join(''))),
		make('span', 'id', isPool ? `×${formatCount(row.threads.length)}` : threadId(thread)),
		make('span', 'process', rowRemark(profile, row, titles)));
	const whose = isPool || profile.tables.grouping !== 'unit'
		? process : `${process}, ${thread.program}`;
	const place = titles.length > 1 && whose === thread.process ? thread.program : whose;

	label.title = [
		rowTitle(profile, row) + (!place || isPool && place === name
			? '' : ` in ${place}${isPool ? '' : ` (${thread.pid})`}`),
		...titles.length > 1 ? tellTitles(profile.tables, titles) : [],
	].join('\n');
	return label;
}

export class RowElement {
	canvas = make('canvas', '');
	#figure = make('span', 'figure');

	/**
	 * @param {Profile} profile
	 * @param {Row} row
	 * @param {boolean} isOutlier
	 */
	constructor(profile, row, isOutlier) {
		const versus = make('span', 'versus', 'vs');
		const flag = make('span', 'flag', isOutlier ? '◆' : '');

		versus.title = 'Compare the selection with this (v)';
		flag.title = 'Listed among the outliers';
		this.profile = profile;
		this.row = row;
		this.element = make('div', `row ${row.kind}`,
			make('div', 'head', make('span', 'fold'), rowLabel(profile, row), flag, versus,
				this.#figure),
			make('div', 'track', this.canvas));
		this.element.setAttribute('role', 'treeitem');
		this.element.setAttribute('aria-level', row.kind === 'member' ? '2' : '1');
		if (row.kind === 'pool')
			this.element.setAttribute('aria-expanded', String(!row.folded));
	}

	/**
	 * @param {Float64Array} costs by thread
	 * @param {Set<number>} selected
	 * @param {Set<number>} versus
	 * @param {number[]} linked
	 */
	update(costs, selected, versus, linked) {
		const { threads } = this.row;
		const cost = threads.reduce((sum, id) => sum + costs[id], 0);
		const { classList } = this.element;

		this.#figure.replaceChildren(makeFigure(cost, formatCost(this.profile.tables, cost)));
		this.element.setAttribute('aria-selected', String(threads.every((id) => selected.has(id))));
		classList.toggle('other-side', threads.every((id) => versus.has(id)));
		classList.toggle('left-out', selected.size > 0 &&
			!threads.some((id) => selected.has(id) || versus.has(id) || linked.includes(id)));
	}
}
