// The kinds of function that are a language's own. They share the colours of "script".

/** @type {Record<string, string>} */
export const LANGUAGES = {
	python: 'Python', java: 'Java', javascript: 'JavaScript', php: 'PHP', ruby: 'Ruby',
};

/**
 * The name of the custom property with the colour for a key, which may have a kind in it.
 * @param {string} key such as "native" or "lane-ruby"
 */
export function colorProperty(key) {
	return `--${key.split('-').map((part) => part in LANGUAGES ? 'script' : part).join('-')}`;
}
