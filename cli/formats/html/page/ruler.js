// The time axis, and choosing a range on it: by dragging there or over the lanes, or with keys.
import { canZoomTime } from './actions.js';
import { formatSpan, listTicks } from './clock.js';
import { byId, make, onKeys } from './dom.js';
import { formatTime } from './figures.js';
import { MIN_SPAN } from './fragment.js';
import { drawGaps } from './gaps.js';
import { drawIncidents } from './incidents.js';
import { watcher } from './memo.js';

/** In pixels. A shorter drag is a click, and one from that near to an edge moves the edge. */
const DRAG_SLACK = 4;
const LENGTH_ROOM = 44;

/** The part of the axis by which a key moves the range. */
const KEY_STEP = 1 / 50;

export class Ruler {
	#element = byId('ruler');
	#isStale = watcher();
	/** Whether the last press was a drag, so that its click is to be ignored. */
	hasDragged = false;

	/** @param {import('./store.js').Store} store */
	constructor(store) {
		this.store = store;
		this.tables = store.profile.tables;
		if (!this.tables.duration) {
			this.#element.removeAttribute('tabindex');
			byId('hint').textContent = 'Click to select';
			byId('ticks').append(make('span', 'note',
				'The input has no timeline. Bars show shares of the whole.'));
			return;
		}
		byId('timeline').addEventListener('pointerdown', (event) => this.#press(event));
		this.#element.addEventListener('click', () => {
			if (!this.hasDragged)
				store.set({ range: null });
		});
		onKeys(this.#element, {
			ArrowLeft: (event) => this.#nudge(-1, event.shiftKey),
			ArrowRight: (event) => this.#nudge(1, event.shiftKey),
		});
	}

	/** @returns {Span} */
	get #axis() {
		return this.store.state.axis ?? [0, this.tables.duration];
	}

	/**
	 * @param {State} state
	 * @returns {number} the width of a lane
	 */
	draw(state) {
		const { range, axis } = state;
		const width = this.#element.clientWidth;

		if (this.tables.duration && this.#isStale(axis, width))
			this.#drawTicks(width);
		byId('brush').hidden = byId('range-mark').hidden = !canZoomTime(state);
		if (range) {
			const { style } = byId('timeline');
			const hasRoom =
				(this.placeOf(range[1]) - this.placeOf(range[0])) * width >= LENGTH_ROOM;

			style.setProperty('--from', `${100 * this.placeOf(range[0])}%`);
			style.setProperty('--to', `${100 * this.placeOf(range[1])}%`);
			byId('range-mark').textContent = hasRoom ? formatTime(range[1] - range[0]) : '';
		}
		this.#element.setAttribute('aria-valuetext',
			range ? formatSpan(this.tables, range) : 'all');
		return width;
	}

	/**
	 * The time that the few pixels around the pointer stand for; null outside the lanes.
	 * @param {MouseEvent} event
	 * @returns {Span | null}
	 */
	spanAt({ clientX }) {
		const { left, right } = this.#element.getBoundingClientRect();

		if (!this.tables.duration || clientX < left || clientX >= right)
			return null;
		return [this.#timeAt(clientX - 1), this.#timeAt(clientX + 1)];
	}

	/**
	 * From 0 to 1.
	 * @param {number} time
	 */
	placeOf(time) {
		const [from, to] = this.#axis;

		return Math.min(Math.max((time - from) / (to - from), 0), 1);
	}

	/** @param {number} x in the window */
	#timeAt(x) {
		const { left, width } = this.#element.getBoundingClientRect();
		const [from, to] = this.#axis;

		return from + (x - left) / width * (to - from);
	}

	/**
	 * The same, within the axis and rounded by less than a pixel, for a short URL.
	 * @param {number} x
	 */
	#roundTimeAt(x) {
		const [from, to] = this.#axis;
		const pixel = (to - from) / this.#element.clientWidth;
		const unit = 10 ** Math.max(Math.floor(Math.log10(pixel)), 3);
		const time = this.#timeAt(x);

		if (time < from + pixel || time > to - 2 * pixel)
			return time < from + pixel ? from : to;
		return Math.round(time / unit) * unit;
	}

	/** @param {number} width */
	#drawTicks(width) {
		const ticks = listTicks(this.tables, this.#axis, width).map(({ time, day, clock }) => {
			const tick = make('span', 'tick', day && make('b', '', clock ? `${day} ` : day), clock);

			tick.style.left = `${100 * this.placeOf(time)}%`;
			return tick;
		});

		drawIncidents(this.store, width, (time) => this.placeOf(time));
		drawGaps(this.tables, (time) => this.placeOf(time));
		byId('ticks').replaceChildren(...ticks);
	}

	/** @param {PointerEvent} press */
	#press(press) {
		this.hasDragged = false;
		if (press.button || !this.spanAt(press))
			return;

		const range = canZoomTime(this.store.state) ? this.store.state.range : null;
		const slack = this.#timeAt(DRAG_SLACK) - this.#timeAt(0);
		const pressed = this.#timeAt(press.clientX);
		const edge = range?.findIndex((time) => Math.abs(time - pressed) < slack) ?? -1;
		const fixed = range && edge >= 0 ? range[1 - edge] : this.#roundTimeAt(press.clientX);
		const drag = new AbortController();
		const finish = () => {
			drag.abort();
			if (this.hasDragged)
				this.store.set({});
		};

		addEventListener('pointermove', ({ clientX }) => {
			const time = this.#roundTimeAt(clientX);

			this.hasDragged ||= Math.abs(clientX - press.clientX) >= DRAG_SLACK;
			if (this.hasDragged && Math.abs(time - fixed) >= MIN_SPAN)
				this.store.preview({ range: time < fixed ? [time, fixed] : [fixed, time] });
		}, { signal: drag.signal });
		addEventListener('pointerup', finish, { signal: drag.signal });
		addEventListener('pointercancel', finish, { signal: drag.signal });
	}

	/**
	 * Moves the range, or only its end. The first key selects the first tenth of the axis.
	 * @param {1 | -1} direction
	 * @param {boolean} onlyEnd
	 */
	#nudge(direction, onlyEnd) {
		const [start, end] = this.#axis;
		const step = Math.max(Math.round((end - start) * KEY_STEP / 1e3) * 1e3, MIN_SPAN);
		const { range } = this.store.state;

		if (!range)
			return this.store.set({ range: [start, Math.min(start + 5 * step, end)] });

		const [from, to] = range;
		const least = onlyEnd ? Math.min(from + step - to, 0) : start - from;
		const shift = Math.min(Math.max(direction * step, least), end - to);

		return this.store.amend({ range: [onlyEnd ? from : from + shift, to + shift] });
	}
}
