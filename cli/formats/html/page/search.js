// Which frames a search means, and how much of a selection has one of them in its stack.

/**
 * One way to read a search.
 * @typedef {object} Reading
 * @property {(name: string) => boolean} [name]
 * @property {(module: string) => boolean} [module]
 */

/**
 * Text matches a part of a name. It matches a module only as "libc", "libc.so" or "libc.so.6",
 * since a part of a program's name would match all of its functions.
 * @param {string[]} texts
 * @returns {Reading}
 */
function anyText(texts) {
	const wanted = texts.map((text) => text.trim().toLowerCase()).filter(Boolean);
	/** @type {(module: string, text: string) => boolean} */
	const isNamed = (module, text) => module === `[${text}]` ||
		module.startsWith(text) && /^(?:$|\.|-?\d)/.test(module.slice(text.length));

	return {
		name: (name) => wanted.some((text) => name.toLowerCase().includes(text)),
		module: (module) => wanted.some((text) => isNamed(module.toLowerCase(), text)),
	};
}

/**
 * @param {RegExp} expression
 * @returns {Reading[]}
 */
function byExpression(expression) {
	const test = (/** @type {string} */ text) => expression.test(text);

	return [{ name: test }, { module: test }];
}

/**
 * The ways to read a search, the plainest first: "operator*" and "_[k]" are names, though they
 * look like patterns. Throws if it is between slashes and no regular expression.
 * @param {string} search
 * @returns {Reading[]}
 */
function listReadings(search) {
	const [, whole] = /^"(.+)"$/.exec(search) ?? [];
	const [, source, flags] = /^\/(.+)\/([gimsu]*)$/.exec(search) ?? [];
	const glob = search.replace(/[$()+.?[\\\]^{|}]/g, '\\$&').replace(/\*+/g, '.*');
	const readings = [anyText([search])];

	if (whole)
		return [{ name: (name) => name === whole }];
	if (source)
		return byExpression(new RegExp(source, flags.replace('g', '')));
	if (!/[$(*+?\\^]/.test(search)) {
		readings.push(anyText(search.split('|')));
	} else if (/[$*+?\\^|]/.test(search)) {
		try {
			readings.push(...byExpression(new RegExp(search, 'i')));
		} catch {
			// It may be a glob, or a name that is still being typed.
		}
	}
	return [...readings, ...byExpression(new RegExp(glob.replace(/^\.\*/, ''), 'i'))];
}

/**
 * @param {Tables} tables
 * @param {Reading} reading
 * @returns {Match}
 */
function matchReading({ functions, frames }, reading) {
	const whole = Uint8Array.from(functions, ({ name, module }) =>
		Number(Boolean(reading.name?.(name) || module && reading.module?.(module))));
	const codes = whole.slice();
	const matches = Uint8Array.from(frames, ({ code, name }) => {
		const found = whole[code] || Number(Boolean(name && reading.name?.(name)));

		codes[code] |= found;
		return found;
	});

	return { frames: matches, codes, error: '' };
}

/**
 * Takes the first reading that matches anything.
 * @param {Tables} tables
 * @param {string} search
 * @returns {Match | null}
 */
export function findMatch(tables, search) {
	let error = '';

	if (!search)
		return null;
	try {
		for (const reading of listReadings(search)) {
			const match = matchReading(tables, reading);

			if (match.codes.includes(1))
				return match;
		}
	} catch (problem) {
		error = problem instanceof Error ? problem.message : String(problem);
	}
	return { ...matchReading(tables, {}), error };
}

/**
 * @param {Tables} tables
 * @param {number | null} chosen
 * @returns {Match | null}
 */
export function matchFunction({ functions, frames }, chosen) {
	return chosen === null ? null : {
		frames: Uint8Array.from(frames, ({ code }) => Number(code === chosen)),
		codes: Uint8Array.from(functions, (_, code) => Number(code === chosen)),
		error: '',
	};
}

/**
 * A sample counts once, however many of its frames match.
 * @param {CallTree} tree
 * @param {Totals} sums
 * @param {Match} match
 */
export function matchedCost({ parent, frame }, { selfCost }, match) {
	const within = new Uint8Array(parent.length);
	let cost = 0;

	for (let node = 1; node < parent.length; node++) {
		within[node] = within[parent[node]] | match.frames[frame[node]];
		cost += within[node] * selfCost[node];
	}
	return cost;
}
