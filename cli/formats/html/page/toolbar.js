// Says what the flame graph and the table are of, and has the search and the switches.
import { canZoomTime, toggleComparison, toggleInverted, toggleTheme, toggleTimeZoom } from './actions.js';
import { byId, inputById, make, makeButton, makeFigure, makeSwatch, onKeys } from './dom.js';
import { formatPercent, formatSamples, formatSpan, formatTime } from './figures.js';
import { LANGUAGES } from './languages.js';
import { frameName } from './names.js';
import { describeThreads } from './pools.js';
import { matchedCost } from './search.js';

const KIND_NAMES = {
	native: 'user', inlined: 'inlined', ...LANGUAGES, jit: 'JIT', kernel: 'kernel',
};
const CHANGE_NAMES = { 'more-a': 'greater share in A', 'same': 'alike', 'more-b': 'greater in B' };

export class Toolbar {
	#search = inputById('search');

	/** @param {import('./store.js').Store} store */
	constructor(store) {
		const { functions, threads } = store.profile.tables;
		const kinds = new Set(functions.map((code) => String(code.kind)));
		/** @param {[string, string]} entry */
		const key = ([color, name]) => make('li', '', makeSwatch(color), name);

		this.store = store;
		this.profile = store.profile;
		byId('kind-key').append(
			...Object.entries(KIND_NAMES).filter(([kind]) => kinds.has(kind)).map(key));
		byId('change-key').append(...Object.entries(CHANGE_NAMES).map(key));
		byId('compare').toggleAttribute('disabled', threads.length < 2);
		byId('compare').addEventListener('click', () => toggleComparison(store));
		byId('invert').addEventListener('click', () => toggleInverted(store));
		byId('theme').addEventListener('click', () => toggleTheme(store));
		byId('zoom-time').addEventListener('click', () => toggleTimeZoom(store));
		this.#search.addEventListener('input', () => store.amend({ search: this.#search.value }));
		onKeys(this.#search, {
			Enter: () => byId('graph-a').focus(),
			Escape: () => {
				store.amend({ search: '' });
				byId('graph-a').focus();
			},
		});
	}

	/** @param {Scene} scene */
	draw(scene) {
		const { state, sides } = scene;
		const { cost, count } = sides[0].root;

		this.#search.value = state.search;
		byId('analysis').classList.toggle('comparing', sides.length > 1);
		byId('compare').setAttribute('aria-pressed', String(sides.length > 1));
		byId('invert').setAttribute('aria-pressed', String(state.inverted));
		byId('zoom-time').hidden = !state.range && !state.axis;
		byId('zoom-time').textContent = canZoomTime(state) ? 'Zoom to range' : 'Zoom out';
		byId('chips').replaceChildren(...this.#chips(state));
		byId('amount').replaceChildren(
			...this.profile.tables.timed ? [makeFigure(cost, formatTime(cost)), ' · '] : [],
			makeFigure(count, formatSamples(this.profile.tables, count)));
		byId('matched').replaceChildren(...this.#matched(scene));
	}

	/** @param {State} state */
	#chips({ threads, versus, range, bands, zoom }) {
		const { profile } = this;
		/** @type {(text: string, undo: Partial<State>) => HTMLElement} */
		const chip = (text, undo) =>
			makeButton('chip', `${text}\nClick to clear`, () => this.store.set(undo),
				make('span', '', text));
		const who = describeThreads(profile, threads);
		const zoomed = zoom.at(-1);
		const chips = [];

		chips.push(threads.length ? chip(who, { threads: [], versus: [] }) : make('b', '', who));
		if (versus.length)
			chips.push(chip(`against ${describeThreads(profile, versus)}`, { versus: [] }));
		if (range)
			chips.push(chip(formatSpan(profile.tables, range), { range: null }));
		if (bands.length)
			chips.push(chip(bands.map((id) => profile.bands[id].name).join(' + '), { bands: [] }));
		if (zoomed !== undefined)
			chips.push(chip(`zoom: ${frameName(profile.tables, zoomed)}`, { zoom: [] }));
		return chips;
	}

	/** @param {Scene} scene */
	#matched({ match, sides }) {
		byId('matched').title = match?.error || 'The share that has a match in its stack';
		if (!match || match.error)
			return match ? ['not a regular expression'] : [];
		return [...sides.flatMap(({ totals: sums, root }, side) => {
			const cost = matchedCost(this.profile.tree, sums, match);

			return [sides.length > 1 ? ['A ', ', B '][side] : '',
				makeFigure(cost, formatPercent(cost, root.cost))];
		}), ' matched'];
	}
}
