// The list of lanes, and selecting threads in it. Only the rows in sight have elements.
import { toggleItems } from './actions.js';
import { BAND_RUNNING } from './bands.js';
import { formatMoment } from './clock.js';
import { byId, inputById, onKeys, reveal } from './dom.js';
import { chooseWait } from './followed.js';
import { drawBar, drawLane } from './lane.js';
import { drawLink, linkedThreads } from './link.js';
import { memoize, watcher } from './memo.js';
import { describeMoment, mainSample } from './moment.js';
import { RowElement, rowTitle } from './row.js';
import { ROW_HEIGHT, addGuests, filterPools, listRows } from './rows.js';
import { Ruler } from './ruler.js';
import { compareWith, selectThreads } from './sides.js';
import { narrowingTitle } from './titles.js';
import { sumThreads } from './totals.js';
import { hideTooltip, showTooltip } from './tooltip.js';

/** As in timeline.css. */
const RULER_HEIGHT = 24;
const SPARE_ROWS = 2;
const ONLY_RUNNING = [BAND_RUNNING];

export class Timeline {
	#scroller = byId('timeline');
	#list = byId('lanes');
	#filter = inputById('filter');
	#passingOf = memoize(filterPools);
	#rowsOf = memoize(listRows);
	#linkedOf = memoize(linkedThreads);
	#guestsOf = memoize(addGuests);
	#isNewChoice = watcher();
	#costsOf = memoize(sumThreads);
	#isStale = watcher();
	/** @type {import('./rows.js').Row[]} */
	#rows = [];
	/** @type {number[]} the rows of the link's threads */
	#linkPlaces = [];
	/** @type {MouseEvent | null} the last move, while the pointer is over the lanes */
	#pointer = null;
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
		const { toggled, filter, closed, threads, notice } = scene.state;
		const passing = this.#passingOf(this.profile, filter);
		const { rows, places } = this.#guestsOf(this.profile,
			this.#rowsOf(this.profile, passing, toggled, filter, closed, threads),
			this.#linkedOf(scene.link));

		this.#scene = scene;
		this.#rows = rows;
		this.#linkPlaces = places;
		this.#cursor = Math.max(Math.min(this.#cursor, this.#rows.length - 1), 0);
		this.#list.style.height = `${this.#rows.length * ROW_HEIGHT}px`;
		this.#filter.value = filter;
		byId('no-lanes').hidden = this.#rows.length > 0;
		byId('lane-notice').hidden = !notice;
		byId('lane-notice').textContent = notice;
		if (this.#isNewChoice(threads, scene.link))
			this.#revealChoice(threads);
		this.#drawRows();
	}

	/**
	 * Scrolls to the link, or else to the selection unless some of it is in sight.
	 * @param {number[]} threads
	 */
	#revealChoice(threads) {
		const chosen = new Set(threads);
		const { scrollTop, clientHeight } = this.#scroller;
		/** @param {(row: import('./rows.js').Row) => boolean} test */
		const placesOf = (test) => this.#rows.flatMap((row, place) => test(row) ? place : []);
		const whole = placesOf((row) => row.threads.every((id) => chosen.has(id)));
		const selected = whole.length
			? whole : placesOf((row) => row.threads.some((id) => chosen.has(id)));
		const room = clientHeight - RULER_HEIGHT;

		if (this.#linkPlaces.length) {
			reveal(this.#scroller, Math.min(...this.#linkPlaces) * ROW_HEIGHT,
				(Math.max(...this.#linkPlaces) + 1) * ROW_HEIGHT + RULER_HEIGHT);
		} else if (selected.length && !selected.some((place) =>
			(place + 1) * ROW_HEIGHT > scrollTop && place * ROW_HEIGHT < scrollTop + room)) {
			this.#cursor = this.#anchor = selected[0];
			this.#scroller.scrollTop = selected[0] * ROW_HEIGHT - room / 3;
		}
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
			state.title, scene.cause, devicePixelRatio);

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
		this.#updateRows(scene);
		drawLink(scene.link, this.#linkPlaces, (time) => this.ruler.placeOf(time));
		if (this.#pointer)
			this.#tellMoment(this.#pointer);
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

	/** @param {Scene} scene */
	#updateRows({ state: { range, bands, title, threads, versus }, link }) {
		const { wall, timed, memory } = this.profile.tables;
		// Every thread has about the same wall time.
		const isAll = !bands.length || bands.length === this.profile.bands.length;
		const counted = wall && isAll ? ONLY_RUNNING : bands;
		const costs = this.#costsOf(this.profile, range, counted, title);
		const heading = counted.map((id) => this.profile.bands[id].name).join(' + ');
		const sides = /** @type {const} */ ([new Set(threads), new Set(versus)]);

		byId('figure-heading').textContent = heading ||
			(memory ? 'growth' : timed ? 'CPU' : 'samples');
		this.#list.classList.toggle('comparing', versus.length > 0);
		this.#list.setAttribute('aria-activedescendant', `row-${this.#cursor}`);
		for (const [place, shown] of this.#shown) {
			shown.update(costs, ...sides, this.#linkedOf(link));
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
			else if (event.ctrlKey || event.metaKey)
				this.#select(true);
			else if (!this.#chooseWait(event))
				this.#select(false);
		});
		this.#list.addEventListener('pointermove',
			(event) => this.#tellMoment(this.#pointer = event));
		this.#list.addEventListener('pointerleave', () => this.#dropTooltip());
	}

	#dropTooltip() {
		this.#pointer = null;
		hideTooltip();
	}

	/** @param {MouseEvent} event */
	#tellMoment(event) {
		const row = this.#rows[this.#placeAt(event)];
		const span = this.ruler.spanAt(event);

		if (!row || !span || event.buttons)
			return hideTooltip();

		const [from, to] = span;
		const when = formatMoment(this.profile.tables, (from + to) / 2, to - from);

		return showTooltip(event.clientX, event.clientY,
			`${rowTitle(this.profile, row)} at ${when}`,
			describeMoment(this.profile, row.threads, span));
	}

	/**
	 * Selects the wait under the pointer and shows its cause, if another thread held it up.
	 * @param {MouseEvent} event
	 * @returns {boolean} whether it did
	 */
	#chooseWait(event) {
		const { threads } = this.#rows[this.#cursor];
		const span = this.ruler.spanAt(event);

		if (!span || threads.length > 1 || this.store.state.versus.length)
			return false;

		const wait = mainSample(this.profile.samples, threads[0], span);
		const change = wait >= 0 &&
			chooseWait(this.profile, threads[0], wait, (span[0] + span[1]) / 2);

		if (!change)
			return false;
		this.#anchor = this.#cursor;
		// The tooltip would cover the link.
		this.#dropTooltip();
		this.store.set(change);
		return true;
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
			() => this.#setFilter(this.#filter.value));
		onKeys(this.#filter, {
			Enter: () => {
				const { filter } = this.store.state;
				const threads = this.#passingOf(this.profile, filter).flat();

				if (filter.trim() && threads.length)
					this.store.set({ ...selectThreads(this.store.state, threads),
						title: narrowingTitle(this.profile, threads, filter) });
			},
			ArrowDown: () => this.#list.focus(),
			Escape: () => {
				this.#setFilter('');
				this.#list.focus();
			},
		});
	}

	/** @param {string} filter */
	#setFilter(filter) {
		this.#scroller.scrollTop = 0;
		this.store.amend({ filter, closed: [] });
	}

	/** @param {number[]} threads */
	#choose(threads) {
		this.store.set(selectThreads(this.store.state, threads));
	}

	/**
	 * An open pool's row does not count, or a stretch could not end within the pool.
	 * @param {number} first
	 * @param {number} last
	 */
	#threadsIn(first, last) {
		return [...new Set(this.#rows.slice(first, last + 1)
			.filter(({ kind, folded }) => first === last ||
				(kind === 'pool' ? folded : kind !== 'guest'))
			.flatMap((row) => row.threads))];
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
		this.#choose(keepOthers || !toggled.length ? toggled : threads);
	}

	#extend() {
		const ends = [this.#anchor, this.#cursor];

		this.#choose(this.#threadsIn(Math.min(...ends), Math.max(...ends)));
	}

	#compare() {
		const row = this.#threadsIn(this.#cursor, this.#cursor);

		this.store.set(compareWith(this.profile.tables, this.store.state, row));
	}

	/** @param {boolean} folded */
	#fold(folded) {
		const row = this.#rows[this.#cursor];
		const key = this.store.state.filter.trim() ? 'closed' : 'toggled';

		if (!row || row.kind === 'single' || row.kind === 'guest' || row.folded === folded)
			return;
		this.#cursor = this.#anchor = this.#rows.findIndex(
			({ pool, kind }) => pool === row.pool && kind === 'pool');
		this.store.amend({ [key]: toggleItems(this.store.state[key], [row.pool]) });
	}
}
