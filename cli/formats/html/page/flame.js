// One flame graph: the selection's, or a side of a comparison. Zooming moves both sides.
import { byId, make, makeFigure, makeSwatch, onKeys, reveal } from './dom.js';
import { formatCost, formatPercent, formatSamples } from './figures.js';
import { layOut, pathTo } from './layout.js';
import { memoize, watcher } from './memo.js';
import { frameName } from './names.js';
import { BOX_HEIGHT, paintBoxes } from './paint.js';
import { describeThreads } from './pools.js';
import { hideTooltip, showTooltip } from './tooltip.js';

/** @typedef {import('./layout.js').Placed} Placed */

/** How many callers stay in sight above a box that is zoomed to. */
const CALLERS_KEPT = 3;

export class Flame {
	#canvas = make('canvas', '');
	#outline = make('div', 'outline');
	#extent = make('div', 'extent', this.#canvas, this.#outline);
	#scroller = make('div', 'graph', this.#extent);
	#caption = make('figcaption', '');
	#notice = make('p', 'notice');
	#figure = make('figure', '', this.#caption, this.#scroller, this.#notice);
	#rowsOf = memoize(layOut);
	#zoomChanged = watcher();
	#isStale = watcher();
	/** @type {Placed[][]} */
	#rows = [];
	/** @type {Scene | undefined} */
	#scene;
	/** @type {Placed | undefined} */
	#cursor;

	/**
	 * @param {import('./store.js').Store} store
	 * @param {0 | 1} side
	 */
	constructor(store, side) {
		this.store = store;
		this.tables = store.profile.tables;
		this.side = side;
		this.#figure.id = `side-${'ab'[side]}`;
		this.#scroller.id = `graph-${'ab'[side]}`;
		this.#scroller.tabIndex = 0;
		this.#scroller.setAttribute('role', 'application');
		this.#scroller.setAttribute('aria-label', 'Flame graph. Arrows move, Enter zooms.');
		byId('graphs').append(this.#figure);
		this.#scroller.addEventListener('scroll', () => this.#paint());
		new ResizeObserver(() => this.#paint()).observe(this.#scroller);
		this.#listen();
	}

	/** @param {Scene} scene */
	draw(scene) {
		const side = scene.sides[this.side];

		this.#scene = side && scene;
		if (!side)
			return;
		this.#caption.replaceChildren(make('b', 'side', 'AB'[this.side]),
			make('span', 'name', describeThreads(this.store.profile, side.threads)),
			makeFigure(side.root.cost, formatCost(this.tables, side.root.cost)));
		this.#paint();
	}

	#paint() {
		const scene = this.#scene;

		if (!scene)
			return;

		const scroller = this.#scroller;
		const { root } = scene.sides[this.side];
		const { zoom } = scene.state;
		const other = scene.sides[1 - this.side]?.root;
		const rows = this.#rowsOf(root, other, zoom, scroller.clientWidth);

		if (rows !== this.#rows)
			this.#takeRows(rows, zoom);
		if (this.#isStale(rows, scene.match, scene.palette, scroller.scrollTop,
			scroller.clientHeight, devicePixelRatio))
			paintBoxes(this.#canvas, scroller, root.cost ? rows : [], this.tables, scene);
	}

	/**
	 * @param {Placed[][]} rows
	 * @param {number[]} zoom
	 */
	#takeRows(rows, zoom) {
		const missing = rows.length <= zoom.length &&
			`${frameName(this.tables, zoom[rows.length - 1])} is not called this way here.`;

		this.#rows = rows;
		this.#extent.style.height = `${rows.length * BOX_HEIGHT}px`;
		this.#notice.textContent = rows[0][0].box.cost ? missing || '' : 'No samples here.';
		if (this.#zoomChanged(String(zoom)))
			this.#scroller.scrollTop = (zoom.length - CALLERS_KEPT) * BOX_HEIGHT;
		this.#point(undefined);
	}

	#listen() {
		const canvas = this.#canvas;

		canvas.addEventListener('pointermove', (event) => this.#point(this.#boxAt(event), event));
		canvas.addEventListener('pointerleave', () => this.#point(undefined));
		canvas.addEventListener('click', (event) => this.#zoomTo(this.#boxAt(event)));
		this.#scroller.addEventListener('blur', () => this.#point(undefined));
		onKeys(this.#scroller, {
			ArrowUp: () => this.#walk(({ parent }) => parent),
			ArrowDown: () => this.#walk(
				(from) => this.#rows[from.depth + 1]?.find(({ parent }) => parent === from)),
			ArrowLeft: () => this.#walk((from) => this.#beside(from, -1)),
			ArrowRight: () => this.#walk((from) => this.#beside(from, 1)),
			Enter: () => this.#zoomByKey(this.#cursor),
			Backspace: () => this.#zoomByKey(this.#zoomed.parent),
		});
	}

	get #zoomed() {
		return this.#rows[Math.min(this.store.state.zoom.length, this.#rows.length - 1)][0];
	}

	/** @param {MouseEvent} event */
	#boxAt({ clientX, clientY }) {
		const { left, top } = this.#extent.getBoundingClientRect();
		const row = this.#rows[Math.floor((clientY - top) / BOX_HEIGHT)];

		return row?.find(({ box, x, width }) =>
			box.cost && clientX - left >= x && clientX - left < x + width);
	}

	/**
	 * @param {Placed} placed
	 * @param {1 | -1} direction
	 */
	#beside(placed, direction) {
		const row = this.#rows[placed.depth];

		return row[row.indexOf(placed) + direction];
	}

	/** @param {(from: Placed) => Placed | null | undefined} step */
	#walk(step) {
		const from = this.#cursor ?? this.#zoomed;
		const placed = step(from) ?? from;

		reveal(this.#scroller, placed.depth * BOX_HEIGHT, (placed.depth + 1) * BOX_HEIGHT);
		this.#point(placed);
	}

	/** @param {Placed | null | undefined} placed */
	#zoomTo(placed) {
		if (placed)
			this.store.set({ zoom: pathTo(placed) });
	}

	/** @param {Placed | null | undefined} placed */
	#zoomByKey(placed) {
		this.#zoomTo(placed);
		this.#point(this.#zoomed);
	}

	/**
	 * Outlines a box and tells its figures, beside the pointer or else beside the box.
	 * @param {Placed | undefined} placed
	 * @param {MouseEvent} [event]
	 */
	#point(placed, event) {
		if (this.#cursor && !placed)
			hideTooltip();
		this.#cursor = placed;
		this.#outline.hidden = !placed;
		if (!placed)
			return;

		const { left, top } = this.#extent.getBoundingClientRect();
		const y = placed.depth * BOX_HEIGHT;

		Object.assign(this.#outline.style,
			{ left: `${placed.x}px`, top: `${y}px`, width: `${Math.max(placed.width - 1, 2)}px` });
		showTooltip(event?.clientX ?? left + placed.x, event?.clientY ?? top + y + BOX_HEIGHT / 2,
			frameName(this.tables, placed.box.frame), this.#describe(placed));
	}

	/** @param {Placed} placed */
	#describe({ box, twin }) {
		const { tables } = this;
		const root = this.#rows[0][0];
		const code = tables.functions[tables.frames[box.frame]?.code];
		/** @type {(part: {cost: number, count: number}, whole: Box) => (Node | string)[]} */
		const figures = ({ cost, count }, whole) => [
			make('strong', '', formatPercent(cost, whole.cost)), ' · ',
			...tables.timed ? [makeFigure(cost, formatCost(tables, cost)), ' · '] : [],
			makeFigure(count, formatSamples(tables, count)),
		];
		const other = twin ?? { cost: 0, count: 0 };

		return [
			figures(box, root.box),
			root.twin ? [...figures(other, root.twin), ` in ${'BA'[this.side]}`] : [],
			code?.module ? [makeSwatch(code.kind), code.module] : [],
		];
	}
}
