// The names of frames, and which part of one to keep when there is no room for all of it.

/**
 * @param {Tables} tables
 * @param {number} frame
 */
export function frameName({ frames, functions }, frame) {
	return frame < 0 ? 'all' : frames[frame].name ?? functions[frames[frame].code].name;
}

/**
 * Splits "a::B<c::D>::run" into "a::B<c::D>::" and "run". Neighbours tend to share the first part.
 * @param {string} name
 * @returns {[scope: string, rest: string]}
 */
export function splitScope(name) {
	let end = 0;
	let depth = 0;

	for (const { 0: token, index } of name.matchAll(/::|[<>()]/g)) {
		if (token !== '::')
			depth += token === '<' || token === '(' ? 1 : -1;
		else if (!depth)
			end = index + token.length;
	}
	return [name.slice(0, end), name.slice(end)];
}
