// The keys that work anywhere on the page, and the list of all keys.
import { stepBack, toggleComparison, toggleInverted, toggleTheme, toggleTimeZoom } from './actions.js';
import { byId, inputById, onKeys } from './dom.js';

/** @param {import('./store.js').Store} store */
export function bindKeys(store) {
	const help = /** @type {HTMLDialogElement} */ (byId('help'));

	byId('show-help').addEventListener('click', () => help.showModal());
	help.addEventListener('click', () => help.close());
	help.addEventListener('keydown', (event) => event.stopPropagation());
	onKeys(document.documentElement, {
		'/': () => {
			inputById('search').focus();
			inputById('search').select();
		},
		'n': () => byId('filter').focus(),
		't': () => byId(store.profile.tables.diff ? 'group-rows' : 'lanes').focus(),
		'r': () => byId('ruler').focus(),
		'g': () => byId('graph-a').focus(),
		'f': () => byId('function-rows').focus(),
		'o': () => byId('outlier-list').querySelector('button')?.focus(),
		'w': () => byId('cause-list').querySelector('button')?.focus(),
		'c': () => store.profile.tables.diff || toggleComparison(store),
		'i': () => toggleInverted(store),
		'z': () => toggleTimeZoom(store),
		'd': () => toggleTheme(store),
		'0': () => store.reset(),
		'?': () => help.showModal(),
		'Escape': () => stepBack(store),
	});
}
