// What "why" has found for each wait: its parts, each with a chain. waits.c writes the columns.
import { BAND_IDLE, BAND_UNJUDGED, bandMask } from './bands.js';
import { titleMask } from './titles.js';
import { openEnded, partWithin } from './totals.js';

/** By enum quiet_wait. */
const QUIET_BANDS = [0, BAND_IDLE, BAND_UNJUDGED];

/**
 * Also moves the quiet waits into their bands.
 * @param {import('./unpack.js').ColumnReader} reader
 * @param {Samples} samples
 * @returns {Parts}
 */
export function readParts(reader, { band, cost }) {
	const first = new Uint32Array(band.length + 1);
	const quiet = reader.fill(new Uint8Array(band.length));

	reader.fill(first.subarray(1));
	for (let i = 0; i < band.length; i++) {
		band[i] = QUIET_BANDS[quiet[i]] || band[i];
		first[i + 1] += first[i];
	}

	const size = first[band.length];
	const parts = {
		first,
		chain: reader.fill(new Uint32Array(size)),
		node: reader.fill(new Uint32Array(size)),
		ns: reader.fill(new Float64Array(size)),
	};

	for (let i = 0; i < band.length; i++) {
		if (first[i] === first[i + 1])
			continue;

		let rest = cost[i];

		for (let part = first[i]; part < first[i + 1] - 1; part++)
			rest -= parts.ns[part];
		parts.ns[first[i + 1] - 1] = rest;
	}
	return parts;
}

/**
 * Visits the parts of a selection's waits, with the time that each has within the range.
 * @param {Profile} profile
 * @param {Scope} scope
 * @param {(part: number, ns: number, sample: number, thread: number) => void} visit
 */
export function visitParts(profile, { threads, range, bands, title }, visit) {
	const { tables, parts, samples: { first, time, cost, band } } = profile;
	const [from, to] = openEnded(tables, range);
	const wanted = bandMask(profile, bands);
	const titled = title && titleMask(profile, title);

	if (!parts)
		return;
	for (const thread of threads.length ? threads : tables.threads.keys()) {
		for (let i = first[thread]; i < first[thread + 1]; i++) {
			if (parts.first[i] === parts.first[i + 1] || !wanted[band[i]] || titled && !titled[i])
				continue;

			let end = time[i] - cost[i];

			for (let part = parts.first[i]; part < parts.first[i + 1] && end <= to; part++) {
				const length = parts.ns[part];
				const share = partWithin(end += length, length, from, to);

				if (share)
					visit(part, share * length, i, thread);
			}
		}
	}
}

/**
 * The parts of a wait, each with the stretch that it has in its lane.
 * @param {Profile} profile
 * @param {number} sample
 * @returns {{chain: number, node: number, span: Span}[]}
 */
export function partsOf({ parts, samples }, sample) {
	const list = [];
	let end = samples.time[sample] - samples.cost[sample];

	if (!parts)
		return [];
	for (let part = parts.first[sample]; part < parts.first[sample + 1]; part++) {
		const span = /** @type {Span} */ ([end, end += parts.ns[part]]);

		list.push({ chain: parts.chain[part], node: parts.node[part], span });
	}
	return list;
}

/**
 * The part of a wait that is drawn nearest to a moment, if it has any.
 * @param {Profile} profile
 * @param {number} sample
 * @param {number} time
 */
export function partAt(profile, sample, time) {
	const parts = partsOf(profile, sample);

	return parts.find(({ span }) => span[1] >= time) ?? parts.at(-1);
}
