// What was recorded, and how far it can be trusted.
import { byId, make, makeFigure } from './dom.js';
import { formatCount, formatTime, plural } from './figures.js';
import { unrecordedTime } from './gaps.js';

/** Below these shares a figure of quality is marked. */
const GOOD_SHARE = 0.99;
const FAIR_SHARE = 0.9;

/** @param {Tables} tables */
function listFacts({ host, start, duration, period, wall, memory, threads, quality }) {
	const began = start && new Date(start / 1e6).toLocaleString('en-GB',
		{ dateStyle: 'medium', timeStyle: 'long' });
	const rate = period ? ` at ${formatCount(Math.round(1e9 / period))} Hz` : '';

	return [
		host,
		began,
		duration && `${memory ? 'memory' : wall ? 'wall' : 'CPU'}, ${formatTime(duration)}${rate}`,
		threads.some((thread) => thread.tid) && plural(threads.length, 'thread'),
		plural(quality.delivered + quality.lost, 'sample'),
	].filter(Boolean).map((fact) => make('li', '', String(fact)));
}

/**
 * @param {string} name
 * @param {HTMLElement} figure
 * @param {number} goodShare
 * @param {string} meaning
 * @param {[string, number][]} reasons
 */
function qualityMark(name, figure, goodShare, meaning, reasons) {
	const grade = goodShare >= GOOD_SHARE ? 'good' : goodShare >= FAIR_SHARE ? 'fair' : 'poor';
	const mark = make('li', grade, figure, ` ${name}`);
	const causes = reasons.map(([reason, count]) => `${reason} ${formatCount(count)}`).join(', ');

	mark.id = name;
	mark.title = causes ? `${meaning}\nCauses, in the whole recording: ${causes}` : meaning;
	return mark;
}

/** @param {Quality} quality */
function listQuality(quality) {
	const { known, delivered, whole, named, lost, shares, whyTruncated, whyLost } = quality;
	const marks = !known || !delivered ? [] : [
		qualityMark('whole', makeFigure(whole, shares.whole), whole / delivered,
			'Samples whose stack was walked to its end.', whyTruncated),
		qualityMark('named', makeFigure(named, shares.named), named / delivered,
			'Samples whose innermost function in user space has a name. The others show ' +
			`module+0xSTART.${quality.missingSymbols && `\n${quality.missingSymbols}.`}`, []),
	];

	if (known || lost) {
		marks.push(qualityMark('lost', makeFigure(lost, formatCount(lost)),
			lost ? delivered / (delivered + lost) : 1,
			'Samples that were taken but never arrived. They stand under [lost].', whyLost));
	}
	return marks;
}

/** @param {Tables} tables */
export function showHeader(tables) {
	// No one of several titles is true of all.
	const key = tables.titles.length > 2 ? 'program' : 'process';
	const processes = new Set(tables.threads.map((thread) => thread[key]).filter(Boolean));
	const [process = ''] = processes.size === 1 && !tables.diff ? processes : [];
	const title = process && !tables.target.includes(process)
		? [process, tables.target].filter(Boolean).join(', ')
		: tables.diff?.title ?? (tables.target || 'profile');
	const unrecorded = unrecordedTime(tables, null);

	document.title = `${title} – thprof`;
	byId('title').textContent = byId('title').title = title;
	if (!tables.diff)
		byId('facts').append(...listFacts(tables));
	if (unrecorded)
		byId('facts').append(make('li', 'unrecorded', `${formatTime(unrecorded)} not recorded`));
	if (tables.filters.length)
		byId('facts').append(make('li', '', 'only ', make('code', '', tables.filters.join(' '))));
	byId('quality').append(...listQuality(tables.quality));

	const { mismatch, freeing, reduction } = tables.quality;
	const warning = [mismatch, freeing, reduction].filter(Boolean).join('; ');

	byId('mismatch').hidden = !warning;
	byId('mismatch').textContent = warning && `Warning: ${warning}.`;
	byId('version').textContent = tables.version;
}
