// The timeline's colours, with the selection's time in each. A click keeps only that time.
import { toggleItems } from './actions.js';
import { isQuiet } from './bands.js';
import { byId, make, makeButton, makeFigure, makeSwatch } from './dom.js';
import { formatCost } from './figures.js';

export class Legend {
	/** @param {import('./store.js').Store} store */
	constructor(store) {
		const { bands, samples, tables } = store.profile;

		this.tables = tables;
		this.items = bands.map(({ key, name, meaning }, id) => {
			const figure = make('span', 'figure');
			const title = `${tables.memory ? 'Growth' : 'Time'} ${meaning}. ` +
				'Click to keep only this; with Ctrl, to add it.';
			const button = makeButton('band', title, (event) => {
				const toggled = toggleItems(store.state.bands, [id]);
				const keepOthers = event.ctrlKey || event.metaKey || event.shiftKey;

				if (keepOthers && isQuiet(store.profile, id) && !store.state.bands.length)
					store.set({ bands: [...bands.keys()] });
				else
					store.set({ bands: keepOthers || !toggled.length ? toggled : [id] });
			}, makeSwatch(`lane-${key}`), name, figure);

			button.id = `band-${key}`;
			button.hidden = !samples.band.includes(id);
			byId('legend').append(button);
			return { button, figure };
		});
	}

	/** @param {Scene} scene */
	draw({ state, sides }) {
		this.items.forEach(({ button, figure }, id) => {
			const cost = sides[0].totals.bandCost[id];

			button.setAttribute('aria-pressed', String(state.bands.includes(id)));
			figure.replaceChildren(makeFigure(cost, formatCost(this.tables, cost)));
		});
	}
}
