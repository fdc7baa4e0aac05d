// The list of outliers. Choosing one compares its thread with its peers, and marks its function.
import { BAND_RUNNING } from './bands.js';
import { byId, make, makeButton, makeFigure } from './dom.js';
import { formatPercent, plural } from './figures.js';
import { makeName } from './names.js';
import { threadLabel } from './pools.js';

const MAX_OUTLIERS_LISTED = 200;

/**
 * @param {import('./store.js').Store} store
 * @param {Outlier} outlier
 */
function examineOutlier(store, { thread, code }) {
	const { threads, wall } = store.profile.tables;

	store.set({
		threads: [thread],
		versus: [...threads.keys()].filter(
			(id) => id !== thread && threads[id].peerSet === threads[thread].peerSet),
		bands: wall ? [BAND_RUNNING] : [],
		chosen: code,
		search: '',
		range: null,
		title: '',
		zoom: [],
	});
}

/**
 * @param {import('./store.js').Store} store
 * @param {Outlier} outlier
 */
function outlierItem(store, outlier) {
	const { threads, functions, wall } = store.profile.tables;
	const { share, peerShare, peers, isTotal } = outlier;
	const name = functions[outlier.code].name;
	const title = `${formatPercent(share, 1)} of this thread's samples${wall ? ' on a CPU' : ''} ` +
		`are in${isTotal ? ' or under' : ''} ${name}. Click to compare it with its peers.`;

	return make('li', '', makeButton('', title, () => examineOutlier(store, outlier),
		make('b', '', threadLabel(threads[outlier.thread])),
		make('span', 'shares', makeFigure(share, formatPercent(share, 1)), ' against ',
			makeFigure(peerShare, formatPercent(peerShare, 1))),
		makeName('code', name),
		make('span', 'shares', `in ${plural(peers, 'peer')}`)));
}

/** @param {import('./store.js').Store} store */
export function showOutliers(store) {
	const { compared, diff, threads } = store.profile.tables;
	const outliers = diff ? [] : store.profile.tables.outliers;
	const listed = outliers.slice(0, MAX_OUTLIERS_LISTED);
	const among = `among ${plural(compared, 'thread')}`;

	byId('outliers').hidden = !outliers.length;
	byId('outlier-list').append(...listed.map((outlier) => outlierItem(store, outlier)));
	byId('outlier-count').textContent = listed.length < outliers.length
		? `the first ${listed.length} of ${outliers.length}; "thprofctl outliers" has all`
		: `${outliers.length} ${among}`;
	if (!outliers.length && !diff) {
		const sets = threads.map(({ peerSet }) => peerSet).filter(Boolean);
		const lack = new Set(sets).size < sets.length ? 'too few samples' : 'no peers';

		byId('facts').append(
			make('li', '', compared ? `no outliers ${among}` : `${lack} to check for outliers`));
	}
}
