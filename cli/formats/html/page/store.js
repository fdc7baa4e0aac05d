// Holds the state, keeps the URL and the browser's history in step with it, and has it drawn.
import { fromFragment, toFragment } from './fragment.js';

export class Store {
	/** @type {(state: State) => void} */
	onChange = () => {};

	/** @param {Profile} profile */
	constructor(profile) {
		this.profile = profile;
		this.state = fromFragment(profile, location.hash.slice(1));
		addEventListener('hashchange', () => {
			const state = fromFragment(profile, location.hash.slice(1));

			this.preview({ ...state, theme: this.state.theme || state.theme });
			// Choosing a theme is no step, so Back keeps it.
			if (this.state.theme !== state.theme)
				this.#record('replaceState');
		});
	}

	/**
	 * Shows a change that is not final, as in the middle of a drag.
	 * @param {Partial<State>} change
	 */
	preview(change) {
		const reselects = ['threads', 'versus', 'range', 'bands', 'title']
			.some((key) => key in change);

		this.state = { ...this.state, ...reselects ? { cause: null, notice: '' } : {},
			...reselects || 'cause' in change ? { moment: null } : {}, ...change };
		this.onChange(this.state);
	}

	/**
	 * A step that the browser's Back button undoes.
	 * @param {Partial<State>} change
	 */
	set(change) {
		this.preview(change);
		this.#record('pushState');
	}

	/**
	 * A change that is too small for a step of its own, such as one more letter.
	 * @param {Partial<State>} change
	 */
	amend(change) {
		this.preview(change);
		this.#record('replaceState');
	}

	reset() {
		this.set({ ...fromFragment(this.profile, ''), theme: this.state.theme });
	}

	/** @param {'pushState' | 'replaceState'} method */
	#record(method) {
		const url = new URL(location.href);

		url.hash = toFragment(this.profile, this.state);
		if (url.hash === location.hash)
			return;
		try {
			history[method](null, '', url);
		} catch {
			// A ticket system's sandboxed preview has no history. All else still works there.
		}
	}
}
