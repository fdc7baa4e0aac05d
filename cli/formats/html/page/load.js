// Reads the profile that the page carries. The order of the columns is that of columns.c.
import { bandOf, listBands } from './bands.js';
import { gatherPools } from './pools.js';
import { findOutermost } from './tree.js';
import { ColumnReader, unpack } from './unpack.js';
import { readParts } from './waits.js';

const THREAD_STATES = 4;

/**
 * @param {ColumnReader} reader
 * @param {Tables} tables
 * @returns {CallTree}
 */
function readTree(reader, tables) {
	const column = () => new Uint32Array(tables.nodes);
	const tree = {
		parent: reader.fill(column()),
		frame: reader.fill(column()),
		owner: reader.fill(column()),
		code: column(),
		firstChild: column(),
		nextSibling: column(),
	};

	for (let node = 1; node < tables.nodes; node++) {
		const parent = node - tree.parent[node];

		tree.parent[node] = parent;
		tree.owner[node] = node - tree.owner[node];
		tree.code[node] = tables.frames[tree.frame[node]].code;
		tree.nextSibling[node] = tree.firstChild[parent];
		tree.firstChild[parent] = node;
	}
	return { ...tree, outermost: findOutermost(tree, tree.code, tables.functions.length) };
}

/**
 * @param {ColumnReader} reader
 * @param {Tables} tables
 * @param {CallTree} tree
 * @returns {Samples}
 */
function readSamples(reader, tables, tree) {
	const first = new Uint32Array(tables.threads.length + 1);

	tables.threads.forEach((thread, id) => first[id + 1] = first[id] + thread.samples);

	const size = first[tables.threads.length];
	const time = reader.fill(new Float64Array(size));
	const node = reader.fill(new Uint32Array(size));
	const cost = reader.fill(new Float64Array(size));
	const count = reader.fill(new Uint32Array(size));
	const reason = reader.fill(new Uint8Array(size));
	const waker = reader.fill(new Uint32Array(size));
	const title = reader.fill(new Uint32Array(size));
	const band = new Uint8Array(size);
	const classify = bandOf(tables);

	for (let thread = 0; thread < tables.threads.length; thread++) {
		for (let i = first[thread], now = 0; i < first[thread + 1]; i++) {
			const state = reason[i] % THREAD_STATES;

			time[i] = now += time[i] * 1000;
			reason[i] /= THREAD_STATES;
			band[i] = classify(state, reason[i], tree.code[node[i]]);
			if (!tables.timed)
				cost[i] = tables.counts[count[i]];
			else if (tables.diff)
				cost[i] *= tables.diff.factors[thread % 2];
		}
	}
	return { first, time, cost, count, reason, waker, title, node, band };
}

/** @returns {Promise<Profile>} */
export async function loadProfile() {
	const [json, columns] = await Promise.all(['profile-tables', 'profile-columns'].map(unpack));
	/** @type {Tables} */
	const tables = JSON.parse(new TextDecoder().decode(json));
	const reader = new ColumnReader(columns);
	const tree = readTree(reader, tables);
	const samples = readSamples(reader, tables, tree);
	const parts = tables.waits ? readParts(reader, samples) : null;
	const pools = gatherPools(tables, samples);

	return { tables, tree, samples, parts, pools, bands: listBands(tables) };
}
