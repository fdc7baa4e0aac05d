// The flame graphs of both sides. They scroll together, and to what is zoomed to or marked.
import { byId } from './dom.js';
import { Flame } from './flame.js';
import { markedWidth } from './layout.js';
import { watcher } from './memo.js';
import { BOX_HEIGHT } from './paint.js';

/** How many callers stay in sight above a box that is zoomed to. */
const CALLERS_KEPT = 3;

export class Flames {
	#zoomChanged = watcher();
	#marksChanged = watcher();
	#flames;
	#top = 0;
	/** Those of the scene's sides. */
	#shown = /** @type {Flame[]} */ ([]);

	/** @param {import('./store.js').Store} store */
	constructor(store) {
		this.#flames = [new Flame(store, 0), new Flame(store, 1)];
		for (const { scroller } of this.#flames) {
			scroller.addEventListener('scroll', () => {
				// One that has only followed the other must not pull it back.
				if (scroller.clientHeight && scroller.scrollTop !== this.#top)
					this.#scrollTo(scroller.scrollTop);
			});
			new ResizeObserver(() => this.#scrollTo(this.#layOut())).observe(scroller);
		}
	}

	/** @param {Scene} scene */
	draw(scene) {
		const { sides, marked, state: { zoom, inverted } } = scene;

		this.#shown = this.#flames.slice(0, sides.length);
		for (const flame of this.#flames)
			flame.show(scene);

		let top = this.#layOut();

		if (this.#zoomChanged(String(zoom)))
			top = Math.max(zoom.length - CALLERS_KEPT, 0) * BOX_HEIGHT;
		if (this.#marksChanged(marked, sides[0].threads, inverted) && marked)
			top = this.#withMarkInSight(top, marked, zoom.length);
		this.#scrollTo(top);
	}

	/** Returns how far the graphs are scrolled afterwards. */
	#layOut() {
		const rows = Math.max(...this.#flames.map((flame) => flame.layOut()));

		byId('graphs').style.setProperty('--graph-height', `${rows * BOX_HEIGHT}px`);
		return this.#flames[0].scroller.scrollTop;
	}

	/**
	 * Where to scroll for the box with the most of what is marked: to `top`, if it shows there.
	 * @param {number} top
	 * @param {Match} marked
	 * @param {number} firstRow
	 */
	#withMarkInSight(top, marked, firstRow) {
		const { clientHeight } = this.#flames[0].scroller;
		let [most, y] = [0, top];

		for (const placed of this.#shown.flatMap(({ rows }) => rows.slice(firstRow).flat())) {
			const width = markedWidth(placed, marked);

			if (width > most)
				[most, y] = [width, placed.depth * BOX_HEIGHT];
		}
		return y >= top && y + BOX_HEIGHT <= top + clientHeight
			? top
			: Math.round((y - clientHeight / 2) / BOX_HEIGHT) * BOX_HEIGHT;
	}

	/** @param {number} top */
	#scrollTo(top) {
		for (const flame of this.#shown) {
			// Setting it, even to what it is, would end a smooth scroll.
			if (flame.scroller.scrollTop !== top)
				flame.scroller.scrollTop = top;
			flame.paint();
		}
		this.#top = this.#flames[0].scroller.scrollTop;
	}
}
