const { configs } = require('@eslint/js');

const PARSES_HTML = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'srcdoc'];

module.exports = [{
	files: ['**/*.js'],
	rules: {
		...configs.recommended.rules,
		'no-undef': 'off', // tsc knows the browser's names
		'eqeqeq': 'error',
		'no-eval': 'error',
		'no-shadow': 'error',
		'no-var': 'error',
		'prefer-const': 'error',
		'indent': ['error', 'tab'],
		'max-len': ['error', { code: 100, tabWidth: 4, ignorePattern: '^import ' }],
		'quotes': ['error', 'single', { avoidEscape: true }],
		'semi': 'error',
		'no-restricted-properties': ['error', ...PARSES_HTML.map((property) => (
			{ property, message: 'Names are untrusted: build elements with make().' }))],
	},
}];
