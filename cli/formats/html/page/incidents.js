// The history's incidents, as marks on the ruler. Choosing one selects its time and its service.
import { formatSpan } from './clock.js';
import { byId, make, makeButton } from './dom.js';
import { plural } from './figures.js';
import { clampSpan } from './fragment.js';
import { hideTooltip, showTooltip } from './tooltip.js';

/** In pixels. Incidents that begin within one such stretch share a mark. */
const MARK_DISTANCE = 14;
const INCIDENTS_TOLD = 5;

/** The timeline is zoomed to an incident that has less of the axis than this. */
const LEAST_INCIDENT_SHARE = 1 / 20;

/** @param {Incident} incident */
function tellIncident({ kind, process, summary }) {
	return `${kind} – ${process}: ${summary}`;
}

/**
 * @param {Incident[]} incidents in the order of their starts
 * @returns {Span}
 */
function spanOfAll(incidents) {
	return [incidents[0].from, incidents.reduce((last, { to }) => Math.max(last, to), -Infinity)];
}

/**
 * Several are only zoomed to, unless that would not part them.
 * @param {import('./store.js').Store} store
 * @param {Incident[]} incidents
 */
function chooseIncidents(store, incidents) {
	const { tables } = store.profile;
	const [from, to] = spanOfAll(incidents);
	const [start, end] = store.state.axis ?? [0, tables.duration];
	const isSmall = to - from < LEAST_INCIDENT_SHARE * (end - start);
	const margin = 2 * (to - from);
	const axis = isSmall ? clampSpan(tables, from - margin, to + margin) : store.state.axis;
	const processes = new Set(incidents.map(({ process }) => process));
	const needsWaits = !tables.wall &&
		incidents.some(({ kind }) => kind === 'stall' || kind === 'starved');

	hideTooltip();
	if (incidents.length > 1 && isSmall)
		return store.set({ axis });
	return store.set({
		threads: tables.threads.flatMap(({ program }, id) => processes.has(program) ? id : []),
		versus: [],
		range: clampSpan(tables, from, to),
		axis,
		bands: [],
		title: '',
		zoom: [],
		notice: incidents.slice(0, INCIDENTS_TOLD).map((one) => `${tellIncident(one)}.`).join(' ') +
			(needsWaits ? ' Export with --wall to see the waits.' : ''),
	});
}

/**
 * @param {import('./store.js').Store} store
 * @param {Incident[]} incidents
 * @param {(time: number) => number} placeOf on the axis, from 0 to 1
 */
function makeMark(store, incidents, placeOf) {
	const span = spanOfAll(incidents);
	const when = formatSpan(store.profile.tables, span);
	const heading = `${plural(incidents.length, 'incident')}, ${when}`;
	const lines = incidents.slice(0, INCIDENTS_TOLD + 1)
		.map((incident, place) =>
			[make('span', 'sentence', place < INCIDENTS_TOLD ? tellIncident(incident) : '…')]);
	const isGrave = incidents.some(({ kind }) => kind === 'stall' || kind === 'oom');
	const mark = makeButton(isGrave ? 'incident grave' : 'incident', '', (event) => {
		event.stopPropagation();
		chooseIncidents(store, incidents);
	});

	for (const type of ['pointerenter', 'focus']) {
		mark.addEventListener(type, () => {
			const { left, bottom } = mark.getBoundingClientRect();

			showTooltip(left, bottom, heading, lines);
		});
	}
	for (const type of ['pointerleave', 'blur'])
		mark.addEventListener(type, hideTooltip);
	mark.addEventListener('pointerdown', (event) => event.stopPropagation());
	mark.setAttribute('aria-label', heading);
	mark.style.left = `min(${100 * placeOf(span[0])}%, 100% - ${MARK_DISTANCE}px)`;
	mark.style.width = `${100 * (placeOf(span[1]) - placeOf(span[0]))}%`;
	return mark;
}

/**
 * @param {import('./store.js').Store} store
 * @param {number} width of the axis
 * @param {(time: number) => number} placeOf
 */
export function drawIncidents(store, width, placeOf) {
	const { incidents, threads } = store.profile.tables;
	const processes = new Set(threads.map(({ program }) => program));
	/** @type {Map<number, Incident[]>} */
	const marks = new Map();

	for (const incident of [...incidents].sort((a, b) => a.from - b.from)) {
		const key = Math.floor(placeOf(incident.from) * width / MARK_DISTANCE);
		const near = marks.get(key) ?? [];

		if (!processes.has(incident.process) || !placeOf(incident.to) ||
			placeOf(incident.from) === 1)
			continue;
		near.push(incident);
		marks.set(key, near);
	}
	byId('incidents').replaceChildren(
		...[...marks.values()].map((near) => makeMark(store, near, placeOf)));
}
