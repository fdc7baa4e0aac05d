// The table of functions. Choosing a row marks that function in the flame graph.
import { listColumns } from './columns.js';
import { byId, make, makeButton, makeFigure, makeSwatch, onKeys } from './dom.js';
import { formatPercent, plural } from './figures.js';
import { watcher } from './memo.js';
import { splitScope } from './names.js';
import { exactSearch } from './search.js';

/** @typedef {import('./columns.js').Column} Column */

/** As in analysis.css. */
const TABLE_ROW_HEIGHT = 21;

/**
 * @param {Column} column
 * @param {number} code
 */
function figureCell({ key, value, text, whole }, code) {
	const figure = value(code);
	const cell = make('td', key);

	if (Number.isNaN(figure))
		return cell;
	cell.append(makeFigure(figure, text(figure)));
	cell.classList.toggle('zero', !figure);
	if (whole !== undefined) {
		const share = make('span', 'share', formatPercent(figure, whole));

		share.style.setProperty('--share', `${100 * figure / whole || 0}%`);
		cell.append(share);
	} else if (key.endsWith('change') && Math.abs(figure) >= 0.01) {
		cell.classList.add(figure > 0 ? 'more-a' : 'more-b');
	}
	return cell;
}

/** @param {Code} code */
function codeCell({ name, kind, module }) {
	const [scope, rest] = splitScope(name);
	const isObvious = module === '[kernel]' || name.startsWith(module);
	const cell = make('td', 'code', make('div', '', makeSwatch(kind),
		make('span', 'name', make('span', 'scope', scope), make('span', '', rest)),
		make('span', 'module', isObvious ? '' : module)));

	cell.title = module ? `${name}\n${module}` : name;
	return cell;
}

export class FunctionTable {
	#scroller = byId('functions');
	#body = /** @type {HTMLTableSectionElement} */ (byId('function-rows'));
	#isStale = watcher();
	/** @type {Column[]} */
	#columns = [];
	/** @type {number[]} */
	#order = [];
	/** @type {Match | null} */
	#match = null;
	#cursor = 0;

	/** @param {import('./store.js').Store} store */
	constructor(store) {
		this.store = store;
		this.tables = store.profile.tables;
		this.#scroller.addEventListener('scroll', () => {
			const { scrollTop, clientHeight, scrollHeight } = this.#scroller;

			if (scrollTop + 2 * clientHeight > scrollHeight)
				this.#addRows();
		});
		this.#body.addEventListener('click', ({ target }) => {
			this.#cursor = /** @type {Element} */ (target).closest('tr')?.sectionRowIndex ?? 0;
			this.#choose();
		});
		onKeys(this.#body, {
			ArrowUp: () => this.#move(-1),
			ArrowDown: () => this.#move(1),
			Enter: () => this.#choose(),
		});
	}

	/** @param {Scene} scene */
	draw(scene) {
		const { sides, state, match } = scene;
		// A search narrows the table, but the click on a row must not take the other rows away.
		const narrowed = match?.exact ? null : match;

		this.#match = match;
		if (this.#isStale(sides[0].totals, sides[1]?.totals, state.sort, narrowed))
			this.#fill(scene, narrowed);
		this.#markRows();
	}

	/**
	 * @param {Scene} scene
	 * @param {Match | null} narrowed
	 */
	#fill(scene, narrowed) {
		const { functions } = this.tables;
		const { columns, sorted } = listColumns(this.tables, scene);
		const sizes = Float64Array.from(functions, (_, code) => Math.abs(sorted.value(code)) || 0);
		const totals = scene.sides[0].totals.codeTotal;

		this.#columns = columns;
		this.#order = [...functions.keys()]
			.filter((code) => (!narrowed || narrowed.codes[code]) &&
				columns.some(({ value }) => value(code)))
			.sort((a, b) => sizes[b] - sizes[a] || totals[b] - totals[a] || a - b);
		this.#drawHeadings(sorted);
		this.#body.replaceChildren();
		this.#scroller.scrollTop = this.#cursor = 0;
		this.#addRows();
	}

	/** @param {Column} sorted */
	#drawHeadings(sorted) {
		const row = byId('function-headings');
		const focused = row.contains(document.activeElement);

		row.replaceChildren(...this.#columns.map(({ key, heading, meaning, whole }) => {
			const cell = make('th', whole === undefined ? key : `${key} wide`,
				makeButton('', `Sort by ${meaning}`, () => this.store.set({ sort: key }), heading));

			cell.setAttribute('aria-sort', key === sorted.key ? 'descending' : 'none');
			return cell;
		}), make('th', 'code', plural(this.#order.length, 'function')));
		if (focused)
			row.children[this.#columns.indexOf(sorted)].querySelector('button')?.focus();
	}

	/** A window's worth. More are added as the end comes near. */
	#addRows() {
		const shown = this.#body.rows.length;
		const count = Math.ceil(innerHeight / TABLE_ROW_HEIGHT);

		for (const code of this.#order.slice(shown, shown + count)) {
			const figures = this.#columns.map((column) => figureCell(column, code));

			this.#body.append(make('tr', '', ...figures, codeCell(this.tables.functions[code])));
		}
		this.#markRows();
	}

	#markRows() {
		const marked = this.#match?.exact ? this.#match.codes : null;

		[...this.#body.rows].forEach((row, place) => {
			row.classList.toggle('chosen', Boolean(marked?.[this.#order[place]]));
			row.classList.toggle('cursor', place === this.#cursor);
			row.id = place === this.#cursor ? 'function-cursor' : '';
		});
	}

	/** @param {1 | -1} direction */
	#move(direction) {
		this.#cursor = Math.max(Math.min(this.#cursor + direction, this.#order.length - 1), 0);
		if (this.#cursor >= this.#body.rows.length)
			this.#addRows();
		this.#markRows();
		this.#body.rows[this.#cursor]?.scrollIntoView({ block: 'nearest' });
	}

	#choose() {
		const code = this.tables.functions[this.#order[this.#cursor]];
		const search = code ? exactSearch(code) : '';

		this.store.set({ search: search === this.store.state.search ? '' : search });
	}
}
