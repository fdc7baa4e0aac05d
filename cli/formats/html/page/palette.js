// The colours of theme.css, for what is drawn on a canvas.
import { colorProperty, LANGUAGES } from './languages.js';

export const DARK_SCHEME = matchMedia('(prefers-color-scheme: dark)');

/** The difference of two shares at which a box has its full colour. */
const PLAIN_CHANGE = 0.1;

/** @param {State['theme']} theme */
export function isDark(theme) {
	return theme ? theme === 'dark' : DARK_SCHEME.matches;
}

/**
 * A number from 0 to 1 that depends only on the text.
 * @param {string} text
 */
function scatter(text) {
	let hash = 0;

	for (let i = 0; i < text.length; i++)
		hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1) >>> 1;
	return hash / 2 ** 31;
}

export class Palette {
	/** @type {Map<string, string>} */
	#colors = new Map();
	/** @type {Map<Code, string>} */
	#codeColors = new Map();

	/**
	 * Also puts the document in this theme.
	 * @param {boolean} dark
	 */
	constructor(dark) {
		document.documentElement.dataset.theme = dark ? 'dark' : 'light';
	}

	/** @param {string} key the name of a custom property, without its dashes */
	get(key) {
		const value = this.#colors.get(key) ??
			getComputedStyle(document.documentElement).getPropertyValue(colorProperty(key)).trim();

		this.#colors.set(key, value);
		return value;
	}

	/**
	 * @param {string} from
	 * @param {string} to
	 * @param {number} part how much of `to`; both must be written as #rrggbb
	 */
	mix(from, to, part) {
		const [a, b] = [from, to].map((key) => parseInt(this.get(key).slice(1), 16));
		const channels = [16, 8, 0].map(
			(shift) => Math.round((a >> shift & 255) * (1 - part) + (b >> shift & 255) * part));

		return `rgb(${channels})`;
	}

	/**
	 * Its kind decides on the hue. Functions of one module or file have similar shades.
	 * @param {Code} code
	 */
	ofCode(code) {
		const color = this.#codeColors.get(code) ?? this.#shade(code);

		this.#codeColors.set(code, color);
		return color;
	}

	/** @param {Code} code */
	#shade({ kind, module, name }) {
		if (kind === 'marker')
			return this.get(name === '[lost]' || name === '[truncated]' ? 'flawed' : 'marker');

		const home = kind in LANGUAGES ? name.slice(name.lastIndexOf('(')) : module || name;

		return this.mix(kind, `${kind}-far`, 0.7 * scatter(home) + 0.3 * scatter(name));
	}

	/**
	 * Strong only for a difference that is large both in points and in proportion, since small
	 * boxes differ by chance.
	 * @param {number} a the box's share on side A
	 * @param {number} b
	 */
	ofChange(a, b) {
		const change = Math.abs(a - b);
		const strength = Math.min(change / PLAIN_CHANGE, 1) * change / Math.max(a, b);

		return this.mix('same', a > b ? 'more-a' : 'more-b', Math.sqrt(strength));
	}
}
