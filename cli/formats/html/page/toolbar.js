// Says what the flame graph and the table are of, and has the search and the switches.
import { canZoomTime, toggleComparison, toggleInverted, toggleTheme, toggleTimeZoom } from './actions.js';
import { BAND_IDLE, BAND_UNJUDGED } from './bands.js';
import { tellChains } from './causes.js';
import { formatSpan } from './clock.js';
import { describeGroups, sideNames } from './diff.js';
import { byId, inputById, make, makeButton, makeFigure, makeSwatch, onKeys } from './dom.js';
import { formatCost, formatPercent, formatSamples, formatTime } from './figures.js';
import { unrecordedTime } from './gaps.js';
import { LANGUAGES } from './languages.js';
import { followZoom } from './layout.js';
import { frameName, shortName } from './names.js';
import { describeThreads, threadLabel } from './pools.js';
import { matchedCost } from './search.js';

const KIND_NAMES = {
	native: 'user', inlined: 'inlined', ...LANGUAGES, jit: 'JIT', kernel: 'kernel',
};
const CHANGE_NAMES = { 'more-a': 'greater share in A', 'same': 'alike', 'more-b': 'greater in B' };
const DIFF_NAMES = { 'more-a': 'shrank, or is gone', 'same': 'alike', 'more-b': 'grew, or is new' };
const CHIP_LETTERS = 32;

/**
 * The cost of the box that is zoomed to, and how much of it has a match in the graph.
 * @param {Scene} scene
 * @param {number} side
 * @param {Match} match
 */
function matchedInZoom({ sides, state: { zoom } }, side, match) {
	const path = followZoom({ box: sides[side].root, twin: sides[1 - side]?.root }, zoom);
	const box = path[zoom.length]?.box;

	if (!box)
		return [0, 0];
	if (zoom.some((frame) => match.frames[frame]))
		return [box.cost, box.cost];
	return [box.matchedCost(match), box.cost];
}

/**
 * @param {Profile} profile
 * @param {number[]} chosen
 */
function describeBands({ parts, bands }, chosen) {
	return parts && chosen.length === bands.length
		? 'with idle time' : chosen.map((id) => bands[id].name).join(' + ');
}

/**
 * @param {Profile} profile
 * @param {Cause} cause
 */
function describeCulprits({ tables }, { chains, followed }) {
	if (followed?.isSampled)
		return `what ${threadLabel(followed.link.holders[0])} did meanwhile`;

	const { culprits, typical } = tellChains(/** @type {WaitTables} */ (tables.waits), chains);

	return culprits && !typical.hasWaitersStack
		? `what ${culprits} did meanwhile` : 'the stacks of this cause';
}

export class Toolbar {
	#search = inputById('search');

	/** @param {import('./store.js').Store} store */
	constructor(store) {
		const { functions, threads, diff } = store.profile.tables;
		const kinds = new Set(functions.map((code) => String(code.kind)));
		/** @param {[string, string]} entry */
		const key = ([color, name]) => make('li', '', makeSwatch(color), name);

		this.store = store;
		this.profile = store.profile;
		byId('kind-key').append(
			...Object.entries(KIND_NAMES).filter(([kind]) => kinds.has(kind)).map(key));
		byId('change-key').append(...Object.entries(diff ? DIFF_NAMES : CHANGE_NAMES).map(key));
		byId('compare').toggleAttribute('disabled', threads.length < 2);
		byId('compare').addEventListener('click', () => toggleComparison(store));
		byId('invert').addEventListener('click', () => toggleInverted(store));
		byId('theme').addEventListener('click', () => toggleTheme(store));
		byId('zoom-time').addEventListener('click', () => toggleTimeZoom(store));
		this.#search.addEventListener('input',
			() => store.amend({ search: this.#search.value, chosen: null }));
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
		const { tables } = this.profile;
		const unrecorded = unrecordedTime(tables, state.range);

		this.#search.value = state.search;
		byId('analysis').classList.toggle('comparing', sides.length > 1);
		byId('compare').setAttribute('aria-pressed', String(sides.length > 1));
		byId('invert').setAttribute('aria-pressed', String(state.inverted));
		byId('zoom-time').hidden = !state.range && !state.axis;
		byId('zoom-time').textContent = canZoomTime(state) ? 'Zoom to range' : 'Zoom out';
		byId('chips').replaceChildren(...this.#chips(scene));
		byId('amount').replaceChildren(
			...tables.timed ? [makeFigure(cost, formatCost(tables, cost)), ' · '] : [],
			makeFigure(count, formatSamples(tables, count)),
			state.range && unrecorded ? ` · ${formatTime(unrecorded)} not recorded` : '');
		byId('matched').replaceChildren(...this.#matched(scene));
	}

	/** @param {Scene} scene */
	#chips({ state: { threads, versus, range, bands, title, zoom }, sides, cause }) {
		const { profile } = this;
		/** @type {(text: string, undo: Partial<State>) => HTMLElement} */
		const chip = (text, undo) =>
			makeButton('chip', `${text}\nClick to clear`, () => this.store.set(undo),
				make('span', '', text));
		const who = profile.tables.diff
			? describeGroups(profile.tables, threads)
			: describeThreads(profile, threads);
		const zoomed = zoom.at(-1);
		const hasIdle = profile.parts && sides.some(({ totals: { bandCost } }) =>
			bandCost[BAND_IDLE] || bandCost[BAND_UNJUDGED]);
		const chips = [];

		chips.push(threads.length ? chip(who, { threads: [], versus: [] }) : make('b', '', who));
		if (versus.length)
			chips.push(chip(`against ${describeThreads(profile, versus)}`, { versus: [] }));
		if (range)
			chips.push(chip(formatSpan(profile.tables, range), { range: null }));
		if (bands.length)
			chips.push(chip(describeBands(profile, bands), { bands: [] }));
		if (title)
			chips.push(chip(`title: ${title}`, { title: '' }));
		if (cause)
			chips.push(chip(describeCulprits(profile, cause), { cause: null, zoom: [] }));
		else if (!bands.length && hasIdle)
			chips.push(makeButton('offer',
				'Waits for work, and those that cannot be judged, are left out. Click to add them.',
				() => this.store.set({ bands: [...profile.bands.keys()] }), '+ idle'));
		if (zoomed !== undefined) {
			const name = shortName(frameName(profile.tables, zoomed), CHIP_LETTERS);

			chips.push(chip(`zoom: ${name}`, { zoom: [] }));
		}
		return chips;
	}

	/** @param {Scene} scene */
	#matched(scene) {
		const { sides, state } = scene;
		const match = scene.match ?? scene.marked;
		const names = sideNames(this.profile.tables);
		/** @param {(side: number) => number[]} measure gives a part and its whole */
		const shares = (measure) => sides.flatMap((_, side) => {
			const [part, whole] = measure(side);

			return [sides.length > 1 ? `${side ? ', ' : ''}${names[side]} ` : '',
				makeFigure(part, formatPercent(part, whole))];
		});

		byId('matched').title = match?.error || 'The share that has a match in its stack';
		if (!match || match.error)
			return match ? ['not a regular expression'] : [];
		if (!match.codes.includes(1))
			return ['no match'];
		return [
			...shares((side) =>
				[matchedCost(this.profile.tree, sides[side].totals, match), sides[side].root.cost]),
			' matched',
			...state.zoom.length
				? [' · ', ...shares((side) => matchedInZoom(scene, side, match)), ' of the zoom']
				: [],
		];
	}
}
