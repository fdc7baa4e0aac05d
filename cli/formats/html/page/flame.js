// One flame graph: the selection's, or a side of a comparison.
import { toggleFunction } from './actions.js';
import { describeBox } from './box-tooltip.js';
import { MergedBox } from './boxes.js';
import { describeGroups, sideNames } from './diff.js';
import { byId, make, makeFigure, onKeys, reveal } from './dom.js';
import { formatCost } from './figures.js';
import { layOut, pathTo } from './layout.js';
import { memoize, watcher } from './memo.js';
import { frameName, shortName } from './names.js';
import { BOX_HEIGHT, boxName, paintBoxes } from './paint.js';
import { describeThreads } from './pools.js';
import { hideTooltip, showTooltip } from './tooltip.js';

/** @typedef {import('./layout.js').Placed} Placed */

/** The most of a name that a tooltip's heading has room for. */
const HEADING_LETTERS = 280;

export class Flame {
	#canvas = make('canvas', '');
	#outline = make('div', 'outline');
	#extent = make('div', 'extent', this.#canvas, this.#outline);
	scroller = make('div', 'graph', this.#extent);
	#caption = make('figcaption', '');
	#notice = make('p', 'notice');
	#figure = make('figure', '', this.#caption, this.scroller, this.#notice);
	#layOut = memoize(layOut);
	#isStale = watcher();
	/** @type {Placed[][]} */
	rows = [];
	#height = 0;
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
		this.scroller.id = `graph-${'ab'[side]}`;
		this.scroller.tabIndex = 0;
		this.scroller.setAttribute('role', 'application');
		this.scroller.setAttribute('aria-label', 'Flame graph. Arrows move, Enter zooms.');
		byId('graphs').append(this.#figure);
		this.#listen();
	}

	/** @param {Scene} scene */
	show(scene) {
		const side = scene.sides[this.side];

		this.#scene = side && scene;
		if (!side)
			return;
		this.#caption.replaceChildren(make('b', 'side', sideNames(this.tables)[this.side]),
			make('span', 'name', this.tables.diff
				? describeGroups(this.tables, scene.state.threads)
				: describeThreads(this.store.profile, side.threads)),
			makeFigure(side.root.cost, formatCost(this.tables, side.root.cost)));
	}

	/** Places the boxes anew if they are stale, and returns how many rows they take. */
	layOut() {
		if (!this.#scene)
			return 0;

		const { sides, state: { zoom } } = this.#scene;
		const rows = this.#layOut(sides[this.side].root, sides[1 - this.side]?.root, zoom,
			this.scroller.clientWidth, Boolean(this.tables.diff));

		if (rows !== this.rows)
			this.#takeRows(rows, zoom);
		return this.#height;
	}

	paint() {
		const { rows, scroller } = this;
		const scene = this.#scene;

		if (scene && this.#isStale(rows, scene.marked, scene.palette, scroller.scrollTop,
			scroller.clientHeight, devicePixelRatio))
			paintBoxes(this.#canvas, scroller, rows[0][0].box.cost ? rows : [], this.tables, scene);
	}

	/**
	 * @param {Placed[][]} rows
	 * @param {number[]} zoom
	 */
	#takeRows(rows, zoom) {
		const missing = rows.length <= zoom.length &&
			`${frameName(this.tables, zoom[rows.length - 1])} is not called this way here.`;

		this.rows = rows;
		this.#height = rows.flat().reduce(
			(most, { depth, outline = [] }) => Math.max(most, depth + 1 + outline.length), 0);
		this.#notice.textContent = rows[0][0].box.cost ? missing || '' : 'No samples here.';
		this.#point(undefined);
	}

	#listen() {
		const canvas = this.#canvas;

		canvas.addEventListener('pointermove', (event) => this.#point(this.#boxAt(event), event));
		canvas.addEventListener('pointerleave', () => this.#point(undefined));
		canvas.addEventListener('click', (event) => {
			if (event.ctrlKey || event.metaKey)
				this.#choose(this.#boxAt(event));
			else
				this.#zoomTo(this.#boxAt(event));
		});
		this.scroller.addEventListener('blur', () => this.#point(undefined));
		onKeys(this.scroller, {
			ArrowUp: () => this.#walk(({ parent }) => parent),
			ArrowDown: () => this.#walk(
				(from) => this.rows[from.depth + 1]?.find(({ parent }) => parent === from)),
			ArrowLeft: () => this.#walk((from) => this.#beside(from, -1)),
			ArrowRight: () => this.#walk((from) => this.#beside(from, 1)),
			Enter: () => this.#zoomByKey(this.#cursor),
			[' ']: () => this.#choose(this.#cursor),
			Backspace: () => this.#zoomByKey(this.#zoomed.parent),
		});
	}

	get #zoomed() {
		return this.rows[Math.min(this.store.state.zoom.length, this.rows.length - 1)][0];
	}

	/** @param {MouseEvent} event */
	#boxAt({ clientX, clientY }) {
		const { left, top } = this.#extent.getBoundingClientRect();
		const [along, row] = [clientX - left, Math.floor((clientY - top) / BOX_HEIGHT)];

		// The outline under a box is a part of it.
		for (let depth = Math.min(row, this.rows.length - 1); depth >= 0; depth--) {
			const placed = this.rows[depth].find(
				({ box, x, width }) => box.cost && along >= x && along < x + width);

			if (placed) {
				const width = depth === row ? placed.width : placed.outline?.[row - depth - 1] ?? 0;

				return along < placed.x + width ? placed : undefined;
			}
		}
		return undefined;
	}

	/**
	 * @param {Placed} placed
	 * @param {1 | -1} direction
	 */
	#beside(placed, direction) {
		const row = this.rows[placed.depth];

		return row[row.indexOf(placed) + direction];
	}

	/** @param {(from: Placed) => Placed | null | undefined} step */
	#walk(step) {
		const from = this.#cursor ?? this.#zoomed;
		const placed = step(from) ?? from;

		reveal(this.scroller, placed.depth * BOX_HEIGHT, (placed.depth + 1) * BOX_HEIGHT);
		this.#point(placed);
	}

	/** @param {Placed | null | undefined} placed */
	#zoomTo(placed) {
		// Boxes that are merged again at the full width cannot be told apart by zooming.
		const isAll = placed?.parent?.box instanceof MergedBox && placed.box instanceof MergedBox &&
			placed.box.members.length === placed.parent.box.members.length;

		if (placed && !isAll)
			this.store.set({ zoom: pathTo(placed) });
	}

	/** @param {Placed | undefined} placed */
	#choose(placed) {
		toggleFunction(this.store, placed && this.tables.frames[placed.box.frame]?.code);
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
			shortName(boxName(this.tables, placed.box), HEADING_LETTERS),
			describeBox(this.tables, placed, this.rows[0][0], this.side));
	}
}
