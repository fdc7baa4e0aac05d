// Numbers and times as text. Percentages, and times below 10 minutes, follow cli/print/number.c.

/** Each with how many of it make the next, and from how many on the next is used. */
const TIME_UNITS = /** @type {const} */ ([
	['ns', 1000, 999.5], ['µs', 1000, 999.5], ['ms', 1000, 999.5],
	['s', 60, 599.5], ['min', 60, 99.95], ['h', 24, 47.95], ['days', 1, Infinity]]);
const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
const FRACTION_FORMAT = new Intl.NumberFormat('en', { maximumSignificantDigits: 4 });
const COUNT_FORMAT = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });

/**
 * @param {number} ns
 * @param {string} [greatest] the unit at which to stop
 */
export function formatTime(ns, greatest = 'days') {
	let unit = 0;

	if (!ns)
		return '0';
	for (; ns >= TIME_UNITS[unit][2] && TIME_UNITS[unit][0] !== greatest; unit++)
		ns /= TIME_UNITS[unit][1];
	return `${ns.toFixed(Number(ns < 99.95) + Number(ns < 9.995))} ${TIME_UNITS[unit][0]}`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
	let unit = 0;

	if (!bytes)
		return '0';
	for (; bytes >= 1023.5 && unit + 1 < SIZE_UNITS.length; unit++)
		bytes /= 1024;

	const isWhole = !unit && Number.isInteger(bytes);
	const decimals = isWhole ? 0 : Number(bytes < 99.95) + Number(bytes < 9.995);

	return `${bytes.toFixed(decimals)} ${SIZE_UNITS[unit]}`;
}

/**
 * Only all is 100.0%, and only none is 0.0%.
 * @param {number} part
 * @param {number} whole
 */
export function formatPercent(part, whole) {
	const percent = whole > 0 ? 100 * part / whole : 0;

	if (percent > 0 && percent < 0.05)
		return '<0.1%';
	return `${(percent > 99.9 && percent < 100 - 1e-9 ? 99.9 : percent).toFixed(1)}%`;
}

/**
 * The difference of two shares, in percentage points.
 * @param {number} change
 */
export function formatChange(change) {
	const points = Math.abs(100 * change).toFixed(1);

	return Number(points) ? `${change > 0 ? '+' : '−'}${points}` : points;
}

/** @param {number} count */
export function formatCount(count) {
	return COUNT_FORMAT.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
	return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/**
 * A count of folded text, which may be as small as 0.0001 or as great as 10^18.
 * @param {number} count
 */
function formatWeight(count) {
	return count < 1000 ? FRACTION_FORMAT.format(count) : formatCount(Math.round(count));
}

/**
 * A range may cut through a sample, but only input without times has fractions of its own.
 * @param {Tables} tables
 * @param {number} count
 */
export function formatSamples({ timed }, count) {
	return timed || count === 1
		? plural(Math.round(count), 'sample')
		: `${formatWeight(count)} samples`;
}

/**
 * A time, a size, or a count where the profile has neither.
 * @param {Tables} tables
 * @param {number} cost
 */
export function formatCost({ timed, memory, diff }, cost) {
	if (!timed)
		return formatWeight(cost);
	// A diff's page quotes the totals of the command line, which are in seconds.
	return memory ? formatBytes(cost) : formatTime(cost, diff && 's');
}

/**
 * @param {Tables} tables
 * @param {number} change
 */
export function formatCostChange(tables, change) {
	return (!change ? '' : change > 0 ? '+' : '−') + formatCost(tables, Math.abs(change));
}
