// Which boxes a search means, and their share.
import { formatPercent } from '../html/page/figures.js';

/** @typedef {import('./boxes.js').Box} Box */

/**
 * A search is a regular expression, unless some name has it as it stands: "operator[]" and "_[k]"
 * look like patterns too. Returns null if it is neither.
 * @param {Box[]} boxes
 * @param {string} search
 * @param {boolean} ignoresCase
 * @returns {boolean[] | null} for each box whether it matches; the root is no function
 */
export function findMatches(boxes, search, ignoresCase) {
	/** @param {string} source */
	const match = (source) => {
		const pattern = new RegExp(source, ignoresCase ? 'i' : '');

		return boxes.map(({ name }, index) => index > 0 && pattern.test(name));
	};
	const plain = match(search.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'));

	try {
		return plain.includes(true) ? plain : match(search);
	} catch {
		return null;
	}
}

/**
 * A sample counts once, however many of its frames match.
 * @param {Box[]} boxes
 * @param {boolean[]} matches
 * @param {number} top the index of the box to look in
 */
function addUp(boxes, matches, top) {
	const sums = { size: 0, before: 0, unknown: 0 };
	const isWithinMatch = boxes.some(({ end }, index) =>
		index < top && top < end && matches[index]);

	for (let index = top; index < boxes[top].end;) {
		const box = boxes[index];

		if (isWithinMatch || matches[index]) {
			sums.size += box.size;
			sums.before += box.before;
			index = box.end;
		} else {
			sums.unknown += box.thin;
			index++;
		}
	}
	return sums;
}

/**
 * @param {Box[]} boxes
 * @param {boolean[]} matches
 * @param {number} top
 * @param {boolean} isDiff
 */
function describeShare(boxes, matches, top, isDiff) {
	const { size, before } = addUp(boxes, matches, top);
	const whole = boxes[top];

	if (!isDiff)
		return formatPercent(size, whole.size);
	return `${formatPercent(before, whole.before)} before and ` +
		`${formatPercent(size - before, whole.size - whole.before)} after`;
}

/**
 * @param {Box[]} boxes
 * @param {boolean[]} matches
 * @param {number} zoomed
 * @param {boolean} isDiff
 */
export function describeMatches(boxes, matches, zoomed, isDiff) {
	const { unknown } = addUp(boxes, matches, 0);
	let text = `Matched: ${describeShare(boxes, matches, 0, isDiff)}`;

	if (zoomed)
		text += `; in the zoom ${describeShare(boxes, matches, zoomed, isDiff)}`;
	if (unknown >= boxes[0].size / 2000)
		text += ` (${formatPercent(unknown, boxes[0].size)} is too thin to search)`;
	return text;
}
