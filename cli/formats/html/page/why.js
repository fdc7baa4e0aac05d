// The panel of causes: what the selection lost its time to. Choosing one shows it.
import { BAND_RUNNABLE, BAND_UNJUDGED, BAND_UNKNOWN, bandOf } from './bands.js';
import { examineCauses, nameThreads, tellChains } from './causes.js';
import { byId, make, makeButton, makeFigure, makeSwatch } from './dom.js';
import { formatPercent, formatTime, plural } from './figures.js';
import { unrecordedTime } from './gaps.js';
import { watcher } from './memo.js';
import { shortName } from './names.js';
import { briefName, distinction, tellingFunctions } from './stacks.js';
import { lastingProcess } from './titles.js';

const MAX_CAUSES_LISTED = 20;
const MAX_DOUBTS_LISTED = 3;
const LEAST_SHARE_LISTED = 0.01;
const CAUSE_FRAMES = 3;
const CAUSE_FRAME_LETTERS = 40;

/** With more parts of waits, the panel follows once the selection rests, so drags stay smooth. */
const MAX_PARTS_AT_ONCE = 200000;
const CAUSES_DELAY_MS = 120;

/** @param {Cause[]} causes */
function timeOf(causes) {
	return causes.reduce((sum, { ns }) => sum + ns, 0);
}

/** @param {number} ns */
function makeTime(ns) {
	return makeFigure(ns, formatTime(ns));
}

/**
 * The functions to show for each stack, with those that tell it from any that would read alike.
 * @param {Profile} profile
 * @param {number[]} nodes
 */
function nameStacks(profile, nodes) {
	const stacks = nodes.map((node) =>
		tellingFunctions(profile, node, CAUSE_FRAMES).codes.map(briefName).reverse());

	return stacks.map((names, place) => {
		const telling = nodes.filter((_, other) => String(stacks[other]) === String(names))
			.flatMap((other) => distinction(profile, nodes[place], other) ?? [])
			.map(briefName).filter((name) => !names.includes(name));

		return [...[...new Set(telling)].flatMap((name) => [name, '..']), ...names];
	});
}

export class CausePanel {
	#isStale = watcher();
	#isNewScope = watcher();
	#timer = 0;
	/** @type {Map<Cause, HTMLElement>} */
	#buttons = new Map();

	/** @param {import('./store.js').Store} store */
	constructor(store) {
		this.store = store;
		this.profile = store.profile;
		this.bandOf = bandOf(store.profile.tables);
		byId('causes').hidden = !store.profile.parts;
	}

	/** @param {Scene} scene */
	draw(scene) {
		const { parts } = this.profile;
		const { threads, range, bands, title } = scene.state;
		const panel = byId('causes');

		if (!parts)
			return;
		clearTimeout(this.#timer);
		if (this.#isNewScope(threads, range, bands, title) && parts.ns.length > MAX_PARTS_AT_ONCE)
			panel.setAttribute('aria-busy', 'true');
		if (panel.hasAttribute('aria-busy') && !scene.cause)
			this.#timer = setTimeout(() => this.#update(scene), CAUSES_DELAY_MS);
		else
			this.#update(scene);
	}

	/** @param {Scene} scene */
	#update({ state, sides, causes, cause }) {
		if (this.#isStale(causes()))
			this.#list(state, causes(), sides[0].totals.bandCost);
		for (const [listed, button] of this.#buttons)
			button.setAttribute('aria-pressed', String(Boolean(cause) &&
				listed.chains.has(state.cause ?? -1)));
		byId('causes').removeAttribute('aria-busy');
	}

	/**
	 * @param {Scope} scope
	 * @param {Cause[]} causes
	 * @param {Float64Array} bandCost
	 */
	#list(scope, causes, bandCost) {
		const unrecorded = unrecordedTime(this.profile.tables, scope.range);
		const unjudged = [BAND_UNKNOWN, BAND_UNJUDGED]
			.filter((band) => !scope.bands.length || scope.bands.includes(band))
			.reduce((sum, band) => sum + bandCost[band], 0);
		const sure = causes.filter(({ doubtful }) => !doubtful);
		const doubts = causes.filter(({ doubtful }) => doubtful);
		const lost = timeOf(sure);
		const listed = sure.slice(0, MAX_CAUSES_LISTED)
			.filter(({ ns }, place) => !place || ns >= LEAST_SHARE_LISTED * lost);
		const rest = sure.slice(listed.length);
		const shown = [...listed, ...doubts.slice(0, MAX_DOUBTS_LISTED)];

		this.#buttons.clear();

		const found = examineCauses(this.profile, scope, shown);
		const stacks = nameStacks(this.profile, found.map(({ node }) => node));
		const items = shown.map((cause, place) => this.#item(cause, found[place],
			stacks[place], place < listed.length ? lost : timeOf(doubts)));
		/** @param {(Node | string)[]} children */
		const remark = (...children) => make('li', 'remark', ...children);

		byId('lost-time').replaceChildren(
			...unrecorded && !lost ? ['not known'] : [makeTime(lost), ' lost to waits']);
		byId('cause-list').replaceChildren(
			...unrecorded ? [remark(makeTime(unrecorded), ' of this time was not recorded.')] : [],
			...causes.length || unrecorded || unjudged
				? [] : [remark('No wait here was in the middle of work.')],
			...items.slice(0, listed.length),
			...rest.length
				? [remark(makeTime(timeOf(rest)), ` for ${plural(rest.length, 'smaller cause')}`)]
				: [],
			...doubts.length
				? [remark('Another ', makeTime(timeOf(doubts)), ' may be waits for work or for a ' +
					'lock: their stacks are cut or have no names.')]
				: [],
			...items.slice(listed.length),
			...unjudged
				? [remark(makeTime(unjudged),
					' of waits cannot be judged, since their stacks or states were lost.')]
				: []);
		byId('cause-list').scrollTop = 0;
	}

	/**
	 * With their process, if they have one and it says more than their names.
	 * @param {number[]} ids
	 */
	#nameWaiters(ids) {
		const { tables, pools } = this.profile;
		const waiters = ids.map((id) => tables.threads[id]);
		const process = lastingProcess(this.profile, ids[0]);
		const names = nameThreads(waiters);
		const tells = ids.every((id) => lastingProcess(this.profile, id) === process) &&
			pools.some((pool) => pool.process && pool.process !== waiters[0].process);

		return tells && !names.startsWith(`${process} `) ? `${names} of ${process}` : names;
	}

	/**
	 * @param {Cause} cause
	 * @param {{waiters: number[], isVaried: boolean}} found
	 * @param {string[]} functions
	 * @param {number} whole
	 */
	#item(cause, { waiters, isVaried }, functions, whole) {
		const { tables, bands } = this.profile;
		const waits = /** @type {WaitTables} */ (tables.waits);
		const { typical, start, culprits, rest } = tellChains(waits, cause.chains, isVaried);
		const band = this.bandOf(typical.state, typical.reason, 0);
		// Where a thread was preempted is a matter of chance.
		const isByChance = band === BAND_RUNNABLE && !typical.holders.length;
		const names = isByChance ? [] : functions;
		const stack = make('code', '', typical.hasWaitersStack ? 'the wait was in ' : '',
			names.map((name) => shortName(name, CAUSE_FRAME_LETTERS)).join(' > '));
		const [chain] = cause.chains.keys();
		const choose = () => {
			const { cause: shown, moment, notice } = this.store.state;
			const isShown = moment === null && cause.chains.has(shown ?? -1);

			this.store.set({ cause: isShown ? null : chain, versus: [], zoom: [], notice });
		};
		const share = make('small', '', formatPercent(cause.ns, whole));
		const button = makeButton('cause', 'Show these waits, and what held them up', choose,
			make('span', 'cost', makeTime(cause.ns), share),
			make('span', 'sentence', makeSwatch(`lane-${bands[band].key}`),
				`${this.#nameWaiters(waiters)} waited ${start}`,
				make('b', '', culprits), rest),
			names.length ? stack : '');

		stack.title = names.join(' > ');
		this.#buttons.set(cause, button);
		return make('li', '', button);
	}
}
