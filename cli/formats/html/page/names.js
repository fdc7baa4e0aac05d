// The names of frames, and which part of one to keep when there is no room for all of it.
import { make } from './dom.js';

/** Past this many letters, a function's own name loses its type arguments. */
const LONG_NAME = 40;

/** So little of a class's name says nothing. */
const FEW_LETTERS = 4;

/**
 * @param {Tables} tables
 * @param {number} frame
 */
export function frameName({ frames, functions }, frame) {
	if (frame < 0)
		return frame === -1 ? 'all' : 'small functions';
	return frames[frame].name ?? functions[frames[frame].code].name;
}

/** Brackets, the separators of scopes, and the operators that only look like brackets. */
const NAME_TOKENS = /\boperator ?(?:<=>|<<|>>|->|[<>]|\(\))|->| \(|::|[<>()[\]{}./\\#]/g;

/** After a dot, these say nothing by themselves: clones, Go's closures, and libraries. */
const NAME_SUFFIX =
	/^(?:\d|(?:func|gowrap|deferwrap)\d|(?:isra|part|cold|constprop|lto_priv|llvm|abi0|so)\b)/;

/**
 * Where a name's scopes end, and where its outermost type arguments begin and end.
 * @param {string} name
 */
function parseName(name) {
	const scopeEnds = [];
	/** @type {[from: number, to: number][]} */
	const typeArguments = [];
	let depth = 0;
	let opened = 0;

	for (const { 0: token, index } of name.matchAll(NAME_TOKENS)) {
		const end = index + token.length;

		if (token === ' (' && !depth)
			break; // the source file
		if (/^(?: \(|[<([{])$/.test(token)) {
			opened = depth++ ? opened : end;
		} else if (/^[>)\]}]$/.test(token)) {
			depth = Math.max(depth - 1, 0);
			if (!depth && token !== ')' && /\w/.test(name[opened - 2] ?? '') && index - opened > 3)
				typeArguments.push([opened, index]);
			opened = depth ? opened : 0;
		} else if (!depth && /^(?:::|[./\\#])$/.test(token) && index && end < name.length) {
			if (token !== '.' || !NAME_SUFFIX.test(name.slice(end, end + 12)))
				scopeEnds.push(end);
		}
	}
	return { scopeEnds, typeArguments };
}

/**
 * Splits "a::B<c::D>::run" into "a::B<c::D>::" and "run", and likewise the names of Java, Go and
 * the scripting languages. Neighbours tend to share the first part.
 * @param {string} name
 * @returns {[scope: string, rest: string]}
 */
function splitScope(name) {
	const end = parseName(name).scopeEnds.at(-1) ?? 0;

	return [name.slice(0, end), name.slice(end)];
}

/**
 * The name with "<…>" for its type arguments.
 * @param {string} name
 */
function withoutTypeArguments(name) {
	return parseName(name).typeArguments.reduceRight(
		(text, [from, to]) => `${text.slice(0, from)}…${text.slice(to)}`, name);
}

/**
 * The name without a source file that only repeats its class, as nearly all of Java's do.
 * @param {string} name
 */
function withoutClassFile(name) {
	const [file, stem] = / \((\w+)\.\w+\)$/.exec(name) ?? [];
	const rest = file ? name.slice(0, -file.length) : name;

	return stem && rest.split(/[.$:\\#]/).slice(0, -1).includes(stem) ? rest : name;
}

/**
 * The longest of some forms that fits, or else the shortest.
 * @param {number} count
 * @param {(place: number) => string} form from 0, the shortest, to below `count`
 * @param {(text: string) => boolean} fits
 */
function longestFitting(count, form, fits) {
	let [low, high] = [0, count - 1];

	while (low < high) {
		const middle = Math.ceil((low + high) / 2);

		[low, high] = fits(form(middle)) ? [middle, high] : [low, middle - 1];
	}
	return form(low);
}

/**
 * The most of a name that fits. What says least goes first, then its scopes from the outermost
 * on, then the start of its class, and only then the end of the function's own name.
 * @param {string} name
 * @param {(text: string) => boolean} fits
 */
export function fitName(name, fits) {
	if (fits(name))
		return name;

	const plain = withoutTypeArguments(withoutClassFile(name));
	const starts = parseName(plain).scopeEnds.reverse();
	const [own = 0, owner = 0] = starts;
	/** @param {number} start */
	const from = (start) => `…${plain.slice(start)}`;

	if (fits(plain))
		return plain;
	if (owner && fits(from(owner)))
		return longestFitting(starts.length, (place) => from(starts[place]), fits);
	if (own && fits(from(own))) {
		const scope = [...plain.slice(owner, own)];
		const form = longestFitting(scope.length,
			(place) => `…${scope.slice(scope.length - place).join('')}${plain.slice(own)}`, fits);

		return form.length > from(own).length + FEW_LETTERS ? form : from(own);
	}

	const letters = [...plain.slice(own)];

	return longestFitting(letters.length - 1,
		(place) => `${letters.slice(0, place + 1).join('')}…`, fits);
}

/**
 * The same by a number of letters. The default suits a line of a tooltip.
 * @param {string} name
 */
export function shortName(name, letters = 68) {
	return fitName(name, (text) => text.length <= letters);
}

/**
 * A name as an element that loses the start of its scope first, where room runs out.
 * @param {'span' | 'code'} tag
 * @param {string} name
 */
export function makeName(tag, name) {
	const [scope, rest] = splitScope(withoutClassFile(name));

	return make(tag, 'name scoped',
		make('span', 'scope', make('bdi', '', withoutTypeArguments(scope))),
		make('span', '', rest.length > LONG_NAME ? withoutTypeArguments(rest) : rest));
}
