// The panel under the flame graph: a function's whole name, and its callers and callees.
import { toggleFunction } from './actions.js';
import { measureColumns, orderFunctions } from './columns.js';
import { byId, makeSwatch } from './dom.js';
import { codeCell, FigureTable } from './figure-table.js';
import { plural } from './figures.js';
import { watcher } from './memo.js';
import { findOutermost } from './tree.js';

const RELATIONS = ['caller', 'callee'];

/**
 * The samples of the calls into a function and out of it, by the function at the other end. As in
 * "thprofctl report --function", a sample counts once for each kind of call that it has.
 * @param {CallTree} tree
 * @param {Totals} sums
 * @param {number} subject
 * @returns {FunctionCosts[]} in the order of RELATIONS
 */
function sumCalls(tree, { selfCost, totalCost, codeSelf }, subject) {
	const { parent, code, owner } = tree;
	const count = codeSelf.length;

	return RELATIONS.map((relation) => {
		// For each node, the other end of the call into it, or `count` if that is no such call.
		const ends = parent.map((above, node) => {
			const [near, far] = relation === 'caller' ? [node, above] : [above, node];

			return above && code[near] === subject ? code[far] : count;
		});
		const outermost = findOutermost(tree, ends, count + 1);
		const [self, total] = [new Float64Array(count + 1), new Float64Array(count + 1)];

		for (let node = 1; node < ends.length; node++) {
			self[ends[owner[node]]] += selfCost[node];
			total[ends[node]] += outermost[node] * totalCost[node];
		}
		return { codeSelf: self.subarray(0, count), codeTotal: total.subarray(0, count) };
	});
}

/** The Clipboard API is missing from a page that is served without TLS, or in a frame. */
function copyName() {
	getSelection()?.selectAllChildren(byId('subject'));
	byId('copy-name').textContent = document.execCommand('copy') ? 'Copied' : 'Press Ctrl-C';
}

export class Relatives {
	#subjectChanged = watcher();
	#isStale = watcher();
	/** @type {number | undefined} the chosen function, or else the one that is zoomed to */
	#subject;

	/** @param {import('./store.js').Store} store */
	constructor(store) {
		this.profile = store.profile;
		this.lists = RELATIONS.map((relation) => new FigureTable(byId(`${relation}s`), {
			nameCell: (code) => codeCell(this.profile.tables.functions[code]),
			choose: (chosen) => store.set({ chosen }),
		}));
		byId('copy-name').addEventListener('click', copyName);
		byId('show-relatives').addEventListener('click',
			() => toggleFunction(store, this.#subject));
	}

	/** @param {Scene} scene */
	draw({ state: { chosen, zoom }, sides }) {
		const { functions, frames } = this.profile.tables;

		this.#subject = chosen ?? frames[zoom[zoom.length - 1]]?.code;
		byId('relatives').hidden = this.#subject === undefined;
		byId('relative-lists').hidden = chosen === null;
		byId('show-relatives').setAttribute('aria-pressed', String(chosen !== null));
		if (this.#subjectChanged(this.#subject) && this.#subject !== undefined) {
			const { name, kind, module } = functions[this.#subject];

			byId('subject').textContent = name;
			byId('subject-module').replaceChildren(makeSwatch(kind), module);
			byId('copy-name').textContent = 'Copy';
		}
		if (this.#isStale(chosen, sides[0].totals, sides[1]?.totals) && chosen !== null)
			this.#fill(chosen, sides);
	}

	/**
	 * @param {number} chosen
	 * @param {Side[]} sides
	 */
	#fill(chosen, sides) {
		const { tables, tree } = this.profile;
		const calls = sides.map(({ totals }) => sumCalls(tree, totals, chosen));

		this.lists.forEach((list, i) => {
			const [self, total] = measureColumns(tables,
				sides.map(({ root }, side) => ({ totals: calls[side][i], root })));
			const columns = sides.length > 1 ? total : [{ ...self[0], whole: undefined }, ...total];
			const sorted = total[total.length - 1];
			const order = orderFunctions(columns, sorted, calls[0][i]);

			list.fill(columns, sorted, order, plural(order.length, RELATIONS[i]));
		});
	}
}
