// Draws one lane of the timeline: columns of stacked bands, or one bar if samples have no moments.
import { BAND_IDLE, BAND_UNJUDGED, bandMask, isQuiet } from './bands.js';
import { freshCanvas } from './dom.js';
import { binGrowth, growthHeights } from './growth.js';
import { linkedThreads } from './link.js';
import { titleMask } from './titles.js';
import { partsOf } from './waits.js';

const COLUMN_WIDTH = 2;
const LANE_HEIGHT = 16;

/** So that a single sample shows in a long recording. */
const MIN_COLUMN_HEIGHT = 2;

const MAX_PERIODS_MOVED = 2;

/** The opacity of what is not selected. */
const FAINT = 0.18;

/**
 * Adds a stretch, in columns, to one band.
 * @param {Float64Array} bins
 * @param {number} stride
 * @param {number} band
 * @param {number} start
 * @param {number} end
 */
function spread(bins, stride, band, start, end) {
	const last = Math.min(end, bins.length / stride);

	for (let at = Math.max(start, 0); at < last;) {
		const column = Math.floor(at);

		bins[column * stride + band] += Math.min(column + 1, last) - at;
		at = column + 1;
	}
}

/**
 * Spreads each sample over the time that it stands for, which ends at its own. Samples come at
 * uneven distances, so one that overlaps the next is moved back, a little at most.
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {Span} axis
 * @param {number} columns
 * @param {Uint8Array} [counted] by sample; all are by default
 * @returns {Float64Array} for each column and band, the mean number of threads in it
 */
export function binSamples({ samples, bands, tables }, threads, [from, to], columns, counted) {
	const { first, time, cost, band } = samples;
	const stride = bands.length;
	const bins = new Float64Array(columns * stride);
	const scale = columns / (to - from);
	const stretch = tables.timed ? scale : 1;
	const reach = tables.timed && !tables.wall ? MAX_PERIODS_MOVED * tables.period * scale : 0;

	for (const thread of threads) {
		for (let i = first[thread + 1] - 1, next = Infinity; i >= first[thread]; i--) {
			const taken = (time[i] - from) * scale;
			const position = Math.max(Math.min(taken, next), taken - reach);

			next = position - cost[i] * stretch;
			if (!counted || counted[i])
				spread(bins, stride, band[i], next, position);
		}
	}
	return bins;
}

/**
 * Like binSamples(), with only the time that was lost to one cause.
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {Span} axis
 * @param {number} columns
 * @param {Cause} cause
 */
function binCause(profile, threads, [from, to], columns, { chains }) {
	const { first, band } = profile.samples;
	const stride = profile.bands.length;
	const bins = new Float64Array(columns * stride);
	const scale = columns / (to - from);

	for (const thread of threads) {
		for (let i = first[thread]; i < first[thread + 1]; i++) {
			for (const { chain, span: [start, end] } of partsOf(profile, i)) {
				if (chains.has(chain))
					spread(bins, stride, band[i], (start - from) * scale, (end - from) * scale);
			}
		}
	}
	return bins;
}

/**
 * A pool's lane takes long, and is drawn again whenever it comes back into sight. So its bins are
 * kept: one set for the whole axis, and one for the latest zoom.
 * @type {WeakMap<number[], {key: string, bins: Float64Array}[]>}
 */
const poolBins = new WeakMap();

/** @type {typeof binSamples} */
function binLane(profile, threads, axis, columns) {
	const key = String([axis, columns]);
	const kept = poolBins.get(threads) ?? [];
	const slot = Number(axis[1] - axis[0] < profile.tables.duration);
	const bin = profile.tables.memory ? binGrowth : binSamples;

	if (kept[slot]?.key !== key)
		kept[slot] = { key, bins: bin(profile, threads, axis, columns) };
	if (threads.length > 1)
		poolBins.set(threads, kept);
	return kept[slot].bins;
}

/**
 * The height that one thread takes in each column. A full lane is one thread, or the most that a
 * pool had at work at once. Most threads use little of a CPU, so that scale is a square root.
 * @param {Profile} profile
 * @param {Float64Array} bins
 * @param {number} threads
 */
function columnScales(profile, bins, threads) {
	const stride = profile.bands.length;
	const [sums, idle] = [0, 1].map(() => new Float64Array(bins.length / stride));

	bins.forEach((value, i) =>
		(isQuiet(profile, i % stride) ? idle : sums)[Math.floor(i / stride)] += value);

	const full = Math.min(Math.max(...sums, 1), threads);

	return sums.map((sum, column) => {
		// With no idle time, a shortfall only means that brief waits were sampled later.
		const gapless = (idle[column] ? sum : Math.ceil(sum)) / full;
		const height = LANE_HEIGHT * (profile.tables.gapless ? gapless : Math.sqrt(sum / full));
		const least = idle[column] ? MIN_COLUMN_HEIGHT / 2 : MIN_COLUMN_HEIGHT;

		return sum && Math.min(Math.max(height, least), LANE_HEIGHT) / sum;
	});
}

/**
 * Like columnScales(), for a byte.
 * @param {Profile} profile
 * @param {Float64Array} bins
 * @param {Span} axis
 */
function byteScales(profile, bins, axis) {
	return growthHeights(profile, bins, axis).map(
		([bytes, part]) => bytes && Math.max(LANE_HEIGHT * part, MIN_COLUMN_HEIGHT) / bytes);
}

/**
 * Calls `draw` for each band with its colour set; faint for a band that is not selected.
 * @param {CanvasRenderingContext2D} context
 * @param {Profile} profile
 * @param {Scene} scene
 * @param {(band: number) => void} draw
 */
function inEachColor(context, profile, { state, palette }, draw) {
	bandMask(profile, state.bands).forEach((wanted, band) => {
		context.fillStyle = palette.get(`lane-${profile.bands[band].key}`);
		context.globalAlpha = wanted ? 1 : FAINT;
		draw(band);
	});
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {Profile} profile
 * @param {Scene} scene
 * @param {number[]} threads
 */
export function drawLane(canvas, width, profile, scene, threads) {
	const context = freshCanvas(canvas, width, LANE_HEIGHT);
	const columns = Math.max(Math.ceil(width / COLUMN_WIDTH), 1);
	const stride = profile.bands.length;
	const axis = scene.state.axis ?? [0, profile.tables.duration];
	const bins = binLane(profile, threads, axis, columns);
	const scales = profile.tables.memory
		? byteScales(profile, bins, axis)
		: columnScales(profile, bins, threads.length);
	const isHolder = threads.length === 1 && linkedThreads(scene.link).includes(threads[0], 1);
	const { title } = scene.state;
	const marked = scene.cause
		? !isHolder && binCause(profile, threads, axis, columns, scene.cause)
		: title && !profile.tables.memory &&
			binSamples(profile, threads, axis, columns, titleMask(profile, title));
	const floors = new Float64Array(columns).fill(LANE_HEIGHT);
	const [pixels, density] = [canvas.width, devicePixelRatio];
	/** @param {number} column */
	const edge = (column) => Math.round(column * pixels / columns) / density;
	/** @type {(column: number, top: number, height: number) => void} */
	const fill = (column, top, height) =>
		context.fillRect(edge(column), top, edge(column + 1) - edge(column), height);

	// Waiting for work is the ground on which all else stands.
	for (const band of profile.parts ? [BAND_UNJUDGED, BAND_IDLE] : []) {
		context.fillStyle = scene.palette.get(`lane-${profile.bands[band].key}`);
		for (let column = 0; column < columns; column++) {
			if (bins[column * stride + band])
				fill(column, 0, LANE_HEIGHT);
		}
	}
	inEachColor(context, profile, scene, (band) => {
		const alpha = context.globalAlpha;

		for (let column = 0; !isQuiet(profile, band) && column < columns; column++) {
			const height = bins[column * stride + band] * scales[column];
			const part = marked ? marked[column * stride + band] * scales[column] : height;

			if (!height)
				continue;
			floors[column] -= height;
			if (marked) {
				context.globalAlpha = FAINT;
				fill(column, floors[column], height);
				context.globalAlpha = alpha;
			}
			fill(column, floors[column] + height - part, part);
		}
	});
}

/**
 * The bar is as long as the threads' share of the whole profile.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {Profile} profile
 * @param {Scene} scene
 * @param {number[]} threads
 */
export function drawBar(canvas, width, profile, scene, threads) {
	const context = freshCanvas(canvas, width, LANE_HEIGHT);
	const { first, cost, band } = profile.samples;
	const scale = width / cost.reduce((sum, value) => sum + value, 0);
	const lengths = new Float64Array(profile.bands.length);
	let x = 0;

	for (const thread of threads) {
		for (let i = first[thread]; i < first[thread + 1]; i++)
			lengths[band[i]] += cost[i] * scale;
	}
	inEachColor(context, profile, scene, (id) => {
		context.fillRect(x, 0, lengths[id], LANE_HEIGHT);
		x += lengths[id];
	});
}
