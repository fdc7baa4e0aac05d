// The list of lanes, and selecting threads in it. Only the rows in sight have elements.
import { toggleItems } from './actions.js';
import { BAND_RUNNING } from './bands.js';
import { byId, inputById, onKeys, reveal } from './dom.js';
import { formatMoment } from './figures.js';
import { drawBar, drawLane } from './lane.js';
import { memoize, watcher } from './memo.js';
import { describeMoment } from './moment.js';
import { RowElement, rowTitle } from './row.js';
import { listRows } from './rows.js';
import { Ruler } from './ruler.js';
import { sumThreads } from './totals.js';
import { hideTooltip, showTooltip } from './tooltip.js';

/** As in timeline.css. */
const ROW_HEIGHT = 20;
const RULER_HEIGHT = 24;
const SPARE_ROWS = 2;
const ONLY_RUNNING = [BAND_RUNNING];

export class Timeline {
	#scroller = byId('timeline');
	#list = byId('lanes');
	#filter = inputById('filter');
	#rowsOf = memoize(listRows);
	#costsOf = memoize(sumThreads);
	#isStale = watcher();
	/** @type {import('./rows.js').Row[]} */
	#rows = [];
	/** @type {Map<number, RowElement>} */
	#shown = new Map();
	/** @type {Scene | undefined} */
	#scene;
	/** The row that keys act on, and the one that Shift extends a selection from. */
	#cursor = 0;
	#anchor = 0;

	/** @param {import('./store.js').Store} store */
	constructor(store) {
		this.store = store;
		this.profile = store.profile;
		this.ruler = new Ruler(store);
		this.outliers = new Set(this.profile.tables.outliers.map((outlier) => outlier.thread));
		this.#scroller.addEventListener('scroll', () => this.#drawRows());
		new ResizeObserver(() => this.#drawRows()).observe(this.#scroller);
		this.#listenToPointer();
		this.#listenToKeys();
	}

	/** @param {Scene} scene */
	draw(scene) {
		this.#scene = scene;
		this.#rows = this.#rowsOf(this.profile, scene.state.toggled, scene.state.filter);
		this.#cursor = Math.max(Math.min(this.#cursor, this.#rows.length - 1), 0);
		this.#list.style.height = `${this.#rows.length * ROW_HEIGHT}px`;
		this.#filter.value = scene.state.filter;
		byId('no-lanes').hidden = this.#rows.length > 0;
		this.#drawRows();
	}

	#drawRows() {
		const scene = this.#scene;

		if (!scene)
			return;

		const { state } = scene;
		const { scrollTop, clientHeight } = this.#scroller;
		const width = this.ruler.draw(state);
		const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
		const end = Math.min(first + clientHeight / ROW_HEIGHT + 2 * SPARE_ROWS, this.#rows.length);
		const stale = this.#isStale(this.#rows, width, state.axis, state.bands, scene.palette,
			devicePixelRatio);

		for (const [place, { element }] of this.#shown) {
			if (stale || place < first || place >= end) {
				element.remove();
				this.#shown.delete(place);
			}
		}
		for (let place = first; place < end; place++) {
			if (!this.#shown.has(place))
				this.#addRow(place, width, scene);
		}
		this.#updateRows(state);
	}

	/**
	 * @param {number} place
	 * @param {number} width
	 * @param {Scene} scene
	 */
	#addRow(place, width, scene) {
		const row = this.#rows[place];
		const shown = new RowElement(this.profile, row,
			(row.kind !== 'pool' || row.folded) && row.threads.some((id) => this.outliers.has(id)));
		const paint = this.profile.tables.duration ? drawLane : drawBar;
		const next = Math.min(...[...this.#shown.keys()].filter((other) => other > place));

		shown.element.id = `row-${place}`;
		shown.element.style.top = `${place * ROW_HEIGHT}px`;
		paint(shown.canvas, width, this.profile, scene, row.threads);
		// A screen reader goes by the order of the elements.
		this.#list.insertBefore(shown.element, this.#shown.get(next)?.element ?? null);
		this.#shown.set(place, shown);
	}

	/** @param {State} state */
	#updateRows({ range, bands, threads, versus }) {
		const { wall, timed } = this.profile.tables;
		// Every thread has about the same wall time.
		const counted = wall && !bands.length ? ONLY_RUNNING : bands;
		const costs = this.#costsOf(this.profile, range, counted);
		const heading = counted.map((id) => this.profile.bands[id].name).join(' + ');
		const sides = /** @type {const} */ ([new Set(threads), new Set(versus)]);

		byId('figure-heading').textContent = heading || (timed ? 'CPU' : 'samples');
		this.#list.classList.toggle('comparing', versus.length > 0);
		this.#list.setAttribute('aria-activedescendant', `row-${this.#cursor}`);
		for (const [place, shown] of this.#shown) {
			shown.update(costs, ...sides);
			shown.element.classList.toggle('cursor', place === this.#cursor);
		}
	}

	/** @param {MouseEvent} event */
	#placeAt(event) {
		return Math.floor((event.clientY - this.#list.getBoundingClientRect().top) / ROW_HEIGHT);
	}

	#listenToPointer() {
		this.#list.addEventListener('click', (event) => {
			const place = this.#placeAt(event);
			const part = /** @type {HTMLElement} */ (event.target).className;

			if (this.ruler.hasDragged || !this.#rows[place])
				return;
			this.#cursor = place;
			if (part === 'fold' && this.#rows[place].kind === 'pool')
				this.#fold(!this.#rows[place].folded);
			else if (part === 'versus')
				this.#compare();
			else if (event.shiftKey)
				this.#extend();
			else
				this.#select(event.ctrlKey || event.metaKey);
		});
		this.#list.addEventListener('pointermove', (event) => {
			const row = this.#rows[this.#placeAt(event)];
			const span = this.ruler.spanAt(event);

			if (!row || !span || event.buttons)
				return hideTooltip();

			const [from, to] = span;
			const when = formatMoment(this.profile.tables, (from + to) / 2, to - from);

			return showTooltip(event.clientX, event.clientY,
				`${rowTitle(this.profile, row)} at ${when}`,
				describeMoment(this.profile, row.threads, span));
		});
		this.#list.addEventListener('pointerleave', hideTooltip);
	}

	#listenToKeys() {
		const page = () => Math.floor(this.#scroller.clientHeight / ROW_HEIGHT) - 2;

		onKeys(this.#list, {
			'ArrowUp': (event) => this.#move(-1, event),
			'ArrowDown': (event) => this.#move(1, event),
			'PageUp': (event) => this.#move(-page(), event),
			'PageDown': (event) => this.#move(page(), event),
			'Home': (event) => this.#move(-Infinity, event),
			'End': (event) => this.#move(Infinity, event),
			'ArrowLeft': () => this.#fold(true),
			'ArrowRight': () => this.#fold(false),
			'Enter': () => this.#select(false),
			' ': () => this.#select(true),
			'v': () => this.#compare(),
		});
		this.#filter.addEventListener('input',
			() => this.store.amend({ filter: this.#filter.value }));
		onKeys(this.#filter, {
			Enter: () => this.store.set({ threads: this.#threadsIn(0, Infinity) }),
			ArrowDown: () => this.#list.focus(),
			Escape: () => {
				this.store.amend({ filter: '' });
				this.#list.focus();
			},
		});
	}

	/**
	 * An open pool's row does not count, or a stretch could not end within the pool.
	 * @param {number} first
	 * @param {number} last
	 */
	#threadsIn(first, last) {
		return this.#rows.slice(first, last + 1)
			.filter((row) => row.kind !== 'pool' || row.folded || first === last)
			.flatMap((row) => row.threads);
	}

	/**
	 * @param {number} rows
	 * @param {KeyboardEvent} event
	 */
	#move(rows, event) {
		this.#cursor = Math.max(Math.min(this.#cursor + rows, this.#rows.length - 1), 0);
		if (event.shiftKey)
			this.#extend();
		else
			this.#anchor = this.#cursor;
		reveal(this.#scroller, this.#cursor * ROW_HEIGHT,
			(this.#cursor + 1) * ROW_HEIGHT + RULER_HEIGHT);
		this.#drawRows();
	}

	/**
	 * Selecting what is already the whole selection clears it.
	 * @param {boolean} keepOthers
	 */
	#select(keepOthers) {
		const threads = this.#threadsIn(this.#cursor, this.#cursor);
		const toggled = toggleItems(this.store.state.threads, threads);

		this.#anchor = this.#cursor;
		this.store.set({ threads: keepOthers || !toggled.length ? toggled : threads });
	}

	#extend() {
		const ends = [this.#anchor, this.#cursor];

		this.store.set({ threads: this.#threadsIn(Math.min(...ends), Math.max(...ends)) });
	}

	/** With nothing else selected, the row is compared with all other threads. */
	#compare() {
		const versus = this.#threadsIn(this.#cursor, this.#cursor);
		const taken = new Set(versus);
		/** @param {Iterable<number>} ids */
		const without = (ids) => [...ids].filter((id) => !taken.has(id));
		const selected = without(this.store.state.threads);

		this.store.set({
			threads: selected.length ? selected : without(this.profile.tables.threads.keys()),
			versus,
		});
	}

	/** @param {boolean} folded */
	#fold(folded) {
		const row = this.#rows[this.#cursor];

		if (!row || row.kind === 'single' || row.folded === folded)
			return;
		this.#cursor = this.#anchor = this.#rows.findIndex(({ pool }) => pool === row.pool);
		this.store.amend({ toggled: toggleItems(this.store.state.toggled, [row.pool]) });
	}
}
