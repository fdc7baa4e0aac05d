// The table of functions. A search narrows it, and a click on a row chooses that function.
import { toggleFunction } from './actions.js';
import { listColumns, orderFunctions } from './columns.js';
import { byId } from './dom.js';
import { codeCell, FigureTable } from './figure-table.js';
import { plural } from './figures.js';
import { watcher } from './memo.js';

export class FunctionTable {
	#isStale = watcher();
	#choiceChanged = watcher();

	/** @param {import('./store.js').Store} store */
	constructor(store) {
		this.tables = store.profile.tables;
		this.table = new FigureTable(byId('functions'), {
			nameCell: (code) => codeCell(this.tables.functions[code]),
			choose: (code) => toggleFunction(store, code),
			sort: (sort) => store.set({ sort }),
		});
	}

	/** @param {Scene} scene */
	draw(scene) {
		const { sides, state: { sort, chosen }, match } = scene;

		if (this.#isStale(sides[0].totals, sides[1]?.totals, sort, match)) {
			const { columns, sorted } = listColumns(this.tables, scene);
			const order = orderFunctions(columns, sorted, sides[0].totals)
				.filter((code) => !match || match.codes[code]);

			this.table.fill(columns, sorted, order, plural(order.length, 'function'));
		}
		this.table.mark(chosen === null ? [] : [chosen]);
		if (this.#choiceChanged(chosen, sides[0].totals) && chosen !== null)
			this.table.reveal(chosen);
	}
}
