// Moments as text, and the ticks of the time axis: from the start, or by the reader's clock.

const MINUTE = 60e9;
const DAY = 1440 * MINUTE;

/** In seconds. */
const CLOCK_STEPS = [10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200,
	86400, 172800, 604800, 1209600];

/** In pixels. The history's ticks may have a date and a fraction of a second. */
const TICK_DISTANCE = 110;
const HISTORY_TICK_DISTANCE = 130;
const LETTER_WIDTH = 6;
const TICK_PADDING = 8;
const LEAST_STEPS = 5;

const DATE_FORMAT =
	new Intl.DateTimeFormat('en-GB', { weekday: 'short', day: 'numeric', month: 'short' });

/** @param {Tables} tables */
function usesClock({ history, duration }) {
	return history || duration >= 2 * MINUTE;
}

/**
 * @param {Tables} tables
 * @param {number} time
 */
function dateAt({ start }, time) {
	return new Date(Math.round((start + time) / 1e3) / 1e3);
}

/**
 * Empty if moments need no date, since the whole profile lies within one day.
 * @param {Tables} tables
 * @param {number} time
 */
function formatDay(tables, time) {
	const [first, last] = [0, tables.duration].map((end) => dateAt(tables, end).toDateString());

	return usesClock(tables) && first !== last
		? DATE_FORMAT.format(dateAt(tables, time)).replace(',', '') : '';
}

/**
 * Without its date, and as exact as it takes to tell it from a moment that is `step` away.
 * @param {Tables} tables
 * @param {number} time
 * @param {number} step
 */
function formatClock(tables, time, step) {
	const decimals = Math.min(Math.max(Math.ceil(-Math.log10(step / 1e9) - 1e-9), 0), 6);

	if (!usesClock(tables))
		return `${((tables.offset + time) / 1e9).toFixed(decimals)} s`;

	const us = Math.round((tables.start + time) / 1e3);
	const fraction = String(us % 1e6).padStart(6, '0').slice(0, decimals);

	return dateAt(tables, time).toTimeString().slice(0, step < MINUTE ? 8 : 5) +
		(fraction && `.${fraction}`);
}

/**
 * @param {Tables} tables
 * @param {number} time
 * @param {number} step
 */
export function formatMoment(tables, time, step) {
	return `${formatDay(tables, time)} ${formatClock(tables, time, step)}`.trim();
}

/**
 * @param {Tables} tables
 * @param {Span} span
 */
export function formatSpan(tables, [from, to]) {
	const step = (to - from) / 200;
	const isOneDay = formatDay(tables, from) === formatDay(tables, to);
	const formatEnd = isOneDay ? formatClock : formatMoment;

	return `${formatMoment(tables, from, step)} – ${formatEnd(tables, to, step)}`;
}

/**
 * The shortest round time that is at least this long.
 * @param {number} least
 */
function roundStep(least) {
	const power = 10 ** Math.floor(Math.log10(least));
	const steps = least > 5e9 ? CLOCK_STEPS.map((seconds) => seconds * 1e9) : [];
	const days = least > DAY ? [Math.ceil(least / DAY) * DAY] : [];

	return [...steps, ...days, power, 2 * power, 5 * power].find((step) => step >= least) ??
		10 * power;
}

/**
 * A narrow ruler has its ticks closer together, as far as their labels allow.
 * @param {Tables} tables
 * @param {number} length of the axis
 * @param {number} width
 */
function tickStep(tables, length, width) {
	const usual = tables.history && length < MINUTE ? HISTORY_TICK_DISTANCE : TICK_DISTANCE;
	const step = roundStep(length * Math.min(usual / width, 1 / LEAST_STEPS));
	const label = formatMoment(tables, tables.duration, step).length * LETTER_WIDTH + TICK_PADDING;

	return Math.max(step, roundStep(length * Math.min(Math.min(label, usual) / width, 1)));
}

/**
 * Round moments for a ruler of so many pixels. The first of each day has its date.
 * @param {Tables} tables
 * @param {Span} axis
 * @param {number} width
 */
export function listTicks(tables, [from, to], width) {
	const step = tickStep(tables, to - from, width);
	/** @param {number} time */
	const zoneAt = (time) => dateAt(tables, time).getTimezoneOffset() * MINUTE;
	const phase = usesClock(tables) ? (tables.start - zoneAt(from)) % step : tables.offset;
	const ticks = [];

	for (let i = Math.ceil((from + phase) / step), lastDay = ''; i * step - phase < to; i++) {
		const even = i * step - phase;
		// Hours stay round past a change of the clocks.
		const time = even + (step > 60 * MINUTE ? zoneAt(even) - zoneAt(from) : 0);
		const day = formatDay(tables, time);
		const clock = day && step >= DAY ? '' : formatClock(tables, time, step);

		ticks.push({ time, day: day === lastDay ? '' : day, clock });
		lastDay = day;
	}
	return ticks;
}
