// The filter of the timeline.

/**
 * Makes the test of a filter: text in any case, in which * and ? are as in a glob.
 * @param {string} filter
 * @returns {(text: string) => boolean}
 */
export function filterTest(filter) {
	// One expression for all pieces could take exponential time.
	const pieces = filter.split('*').map((piece) => new RegExp(
		piece.replace(/[$()+.[\\\]^{|}]/g, '\\$&').replaceAll('?', '.'), 'gis'));

	return (text) => {
		let end = 0;

		return pieces.every((piece) => {
			piece.lastIndex = end;

			const found = piece.test(text);

			end = piece.lastIndex;
			return found;
		});
	};
}
