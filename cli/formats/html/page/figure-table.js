// A table with columns of figures and then a name. Rows are made as they come into sight.
import { make, makeButton, makeFigure, makeSwatch, onKeys } from './dom.js';
import { formatPercent } from './figures.js';
import { makeName } from './names.js';

/** @typedef {import('./columns.js').Column} Column */

/** As in analysis.css. */
const TABLE_ROW_HEIGHT = 21;
const CELL_PADDING = 10;
const SHARE_WIDTH = 58;

/** A row that is further down is not worth making all those above it. */
const MAX_ROW_REVEALED = 2000;

/**
 * @param {Column} column
 * @param {number} id
 */
function figureCell({ key, value, text, whole, tone }, id) {
	const figure = value(id);
	const cell = make('td', key);

	if (Number.isNaN(figure))
		return cell;
	cell.append(makeFigure(figure, text(figure)));
	cell.classList.toggle('zero', !figure);
	if (whole !== undefined) {
		const share = make('span', 'share', formatPercent(figure, whole));

		share.style.setProperty('--share', `${100 * figure / whole || 0}%`);
		cell.append(share);
	} else if (tone?.(figure)) {
		cell.classList.add(tone(figure));
	}
	return cell;
}

/** @param {Code} code */
export function codeCell({ name, kind, module }) {
	const isObvious = module === '[kernel]' || name.startsWith(module);
	const cell = make('td', 'code', make('div', '', makeSwatch(kind), makeName('span', name),
		make('span', 'module', isObvious ? '' : module)));

	cell.title = module ? `${name}\n${module}` : name;
	return cell;
}

/**
 * What a table's rows are. Each is known by an id.
 * @typedef {object} RowKind
 * @property {(id: number) => HTMLElement} nameCell
 * @property {(id: number, event: MouseEvent | KeyboardEvent) => void} choose
 * @property {(key: string) => void} [sort] called with the key of a heading that is clicked
 */

export class FigureTable {
	#headings = make('tr', '');
	#scroller;
	#kind;
	#body;
	/** @type {Column[]} */
	#columns = [];
	/** @type {number[]} the most letters that a figure of each column has had */
	#letters = [];
	/** @type {number[]} */
	#order = [];
	/** @type {number[]} */
	#marked = [];
	#cursor = 0;

	/**
	 * @param {HTMLElement} scroller has a table with only a body
	 * @param {RowKind} kind
	 */
	constructor(scroller, kind) {
		this.#scroller = scroller;
		this.#kind = kind;
		this.#body = /** @type {HTMLTableSectionElement} */ (scroller.querySelector('tbody'));
		this.#body.before(make('thead', '', this.#headings));
		this.#body.tabIndex = 0;
		this.#body.setAttribute('aria-activedescendant', `${scroller.id}-cursor`);
		scroller.addEventListener('scroll', () => {
			if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight)
				this.#addRows();
		});
		this.#body.addEventListener('click', (event) => {
			const row = /** @type {Element} */ (event.target).closest('tr');

			this.#cursor = row?.sectionRowIndex ?? 0;
			this.#choose(event);
		});
		onKeys(this.#body, {
			ArrowUp: () => this.#moveTo(this.#cursor - 1),
			ArrowDown: () => this.#moveTo(this.#cursor + 1),
			Enter: (event) => this.#choose(event),
		});
	}

	/**
	 * @param {Column[]} columns
	 * @param {Column} sorted
	 * @param {number[]} order the rows
	 * @param {string} title above the names
	 */
	fill(columns, sorted, order, title) {
		const focused = this.#headings.contains(document.activeElement);
		const { sort } = this.#kind;

		this.#columns = columns;
		this.#letters = columns.map(({ heading }) => heading.length);
		this.#order = order;
		this.#headings.replaceChildren(...columns.map(({ key, heading, meaning }) => {
			const cell = make('th', key,
				sort ? makeButton('', `Sort by ${meaning}`, () => sort(key), heading) : heading);

			cell.setAttribute('aria-sort', key === sorted.key ? 'descending' : 'none');
			return cell;
		}), make('th', 'code', title));
		if (focused)
			this.#headings.children[columns.indexOf(sorted)].querySelector('button')?.focus();
		this.#body.replaceChildren();
		this.#scroller.scrollTop = this.#cursor = 0;
		this.#addRows();
	}

	/** @param {number[]} ids the rows that are chosen */
	mark(ids) {
		this.#marked = ids;
		[...this.#body.rows].forEach((row, place) => {
			row.classList.toggle('chosen', ids.includes(this.#order[place]));
			row.classList.toggle('cursor', place === this.#cursor);
			row.id = place === this.#cursor ? `${this.#scroller.id}-cursor` : '';
		});
	}

	/** @param {number} id */
	reveal(id) {
		const place = this.#order.indexOf(id);

		if (place >= 0 && place < Math.max(MAX_ROW_REVEALED, this.#body.rows.length))
			this.#moveTo(place);
	}

	/** A window's worth. More are added as the end comes near. */
	#addRows(least = 0) {
		const end = Math.max(this.#body.rows.length, least) + innerHeight / TABLE_ROW_HEIGHT;

		for (const id of this.#order.slice(this.#body.rows.length, Math.ceil(end))) {
			const figures = this.#columns.map((column) => figureCell(column, id));

			this.#letters = figures.map((cell, i) =>
				Math.max(this.#letters[i], cell.firstChild?.textContent?.length ?? 0));
			this.#body.append(make('tr', '', ...figures, this.#kind.nameCell(id)));
		}
		this.#columns.forEach(({ whole }, i) => {
			const heading = /** @type {HTMLElement} */ (this.#headings.children[i]);
			const rest = CELL_PADDING + (whole === undefined ? 0 : SHARE_WIDTH);

			heading.style.width = `calc(${this.#letters[i]}ch + ${rest}px)`;
		});
		this.mark(this.#marked);
	}

	/** @param {number} place */
	#moveTo(place) {
		this.#cursor = Math.max(Math.min(place, this.#order.length - 1), 0);
		if (this.#cursor >= this.#body.rows.length)
			this.#addRows(this.#cursor);
		this.mark(this.#marked);
		this.#body.rows[this.#cursor]?.scrollIntoView({ block: 'nearest' });
	}

	/** @param {MouseEvent | KeyboardEvent} event */
	#choose(event) {
		if (this.#cursor < this.#order.length)
			this.#kind.choose(this.#order[this.#cursor], event);
	}
}
