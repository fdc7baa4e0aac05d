// On the page of "thprofctl diff", the list of groups that stands in place of the timeline.
import { toggleItems } from './actions.js';
import { changeColumns } from './columns.js';
import { groupsOf } from './diff.js';
import { byId, make } from './dom.js';
import { FigureTable } from './figure-table.js';
import { plural } from './figures.js';

export class GroupTable {
	/** @param {import('./store.js').Store} store */
	constructor(store) {
		const { tables, samples: { first, cost } } = store.profile;
		const costs = tables.threads.map((_, thread) =>
			cost.subarray(first[thread], first[thread + 1]).reduce((sum, part) => sum + part, 0));
		const columns = changeColumns(tables, { key: 'all', heading: '', meaning: 'the total' },
			(side, group) => costs[2 * group + side]);
		const size = (/** @type {number} */ group) => Math.abs(columns[2].value(group));
		const order = groupsOf([...costs.keys()]).sort((a, b) => size(b) - size(a));

		this.table = new FigureTable(byId('group-list'), {
			nameCell: (group) =>
				make('td', 'code', make('span', 'name', tables.threads[2 * group].name)),
			choose: (group, { ctrlKey, metaKey }) => {
				const pair = [2 * group, 2 * group + 1];
				const toggled = toggleItems(store.state.threads, pair);

				store.set({ threads: ctrlKey || metaKey || !toggled.length ? toggled : pair });
			},
		});
		this.table.fill(columns, columns[2], order, plural(order.length, 'group'));
		byId('scaling').textContent = tables.diff?.description ?? '';
		byId('groups').hidden = false;
		byId('threads').hidden = byId('splitter').hidden = byId('compare').hidden = true;
	}

	/** @param {Scene} scene */
	draw({ state }) {
		this.table.mark(groupsOf(state.threads));
	}
}
