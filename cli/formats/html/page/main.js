// Loads the profile, builds the parts of the page, and draws them whenever the state changes.
import { byId } from './dom.js';
import { Flames } from './flames.js';
import { GroupTable } from './groups.js';
import { showHeader } from './header.js';
import { bindKeys } from './keys.js';
import { Legend } from './legend.js';
import { loadProfile } from './load.js';
import { showOutliers } from './outliers.js';
import { DARK_SCHEME } from './palette.js';
import { Relatives } from './relatives.js';
import { sceneMaker } from './scene.js';
import { bindSplitters } from './splitter.js';
import { Store } from './store.js';
import { FunctionTable } from './table.js';
import { Timeline } from './timeline.js';
import { Toolbar } from './toolbar.js';
import { CausePanel } from './why.js';

/** @param {Profile} profile */
function showProfile(profile) {
	const store = new Store(profile);
	const sceneOf = sceneMaker(profile);
	// Those that measure their room come after those that take some of it.
	const parts = [new Toolbar(store),
		...profile.tables.diff ? [new GroupTable(store)]
			: [new Legend(store), new CausePanel(store), new Timeline(store)],
		new Relatives(store), new Flames(store), new FunctionTable(store)];

	showHeader(profile.tables);
	showOutliers(store);
	bindKeys(store);
	bindSplitters();
	byId('page').hidden = false;
	byId('status').hidden = true;
	store.onChange = (state) => {
		const scene = sceneOf(state);

		for (const part of parts)
			part.draw(scene);
	};
	DARK_SCHEME.addEventListener('change', () => store.preview({}));
	store.preview({});
}

/** @param {unknown} problem */
function showFailure(problem) {
	const cause = 'DecompressionStream' in window
		? `The file is damaged or cut short (${problem}). Export it again.`
		: 'This browser is too old: it takes Chrome 111, Firefox 121 or Safari 16.4.';

	byId('status').textContent = `The profile cannot be shown. ${cause}`;
	byId('status').className = 'failed';
}

loadProfile().then(showProfile, showFailure);
