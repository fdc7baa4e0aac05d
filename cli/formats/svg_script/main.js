// Zoom and search in the flame graph of "export --svg" and "diff --svg".
import { fitLabel, readBoxes, titleOf, zoom } from './boxes.js';
import { addHeader } from './header.js';
import { describeMatches, findMatches } from './search.js';

/** As in svg.c. */
const MARGIN = 10;

/** @param {SVGSVGElement} root */
function start(root) {
	const fullWidth = root.viewBox.baseVal.width - 2 * MARGIN;
	const { search, ignoreCase, matched, reset, details } = addHeader(root, MARGIN);
	/** @type {import('./boxes.js').Box[] | undefined} */
	let knownBoxes;
	let zoomed = 0;

	/** They are read at first use, so that the picture opens sooner. */
	const allBoxes = () => knownBoxes ??= readBoxes(root);

	/** @param {Event} event */
	const boxAt = ({ target }) => target instanceof Element ? target.closest('g[data-box]') : null;

	function showSearch() {
		const boxes = allBoxes();
		const text = search.value.trim();
		const matches = text ? findMatches(boxes, text, ignoreCase.checked) : null;

		boxes.forEach((box, index) => box.element.classList.toggle('match', !!matches?.[index]));
		if (matches)
			matched.value = describeMatches(boxes, matches, zoomed, 'diff' in root.dataset);
		else
			matched.value = text && 'No name has this, and it is no regular expression.';
		matched.title = matched.value;
	}

	/** @param {number} index */
	function zoomTo(index) {
		zoomed = index;
		zoom(allBoxes(), index, MARGIN, fullWidth);
		reset.disabled = !index;
		showSearch();
	}

	/** @param {Element | null} box */
	function showDetails(box) {
		const title = box ? titleOf(box) : '';
		const figures = title.slice(title.lastIndexOf(' ('));
		const room = fullWidth * (1 - figures.length / 170);

		details.textContent = box ? fitLabel(title.slice(0, -figures.length), room) + figures
			: 'Click a box to zoom in.';
	}

	/** @param {KeyboardEvent} event */
	function onKey(event) {
		const key = (event.ctrlKey || event.metaKey ? 'Ctrl-' : '') + event.key.toUpperCase();

		if (key === 'Ctrl-F' || key === 'F3' || key === '/' && event.target !== search) {
			search.focus({ preventScroll: true });
			search.select();
		} else if (key === 'Ctrl-I' && !event.shiftKey) {
			ignoreCase.click();
		} else if (key === 'ESCAPE' && search.value) {
			search.value = '';
			showSearch();
		} else if (key === 'ESCAPE' && zoomed) {
			reset.click();
		} else {
			return;
		}
		event.preventDefault();
	}

	showDetails(null);
	root.addEventListener('mouseover', (event) => showDetails(boxAt(event)));
	root.addEventListener('click', (event) => {
		const clicked = boxAt(event);

		if (clicked)
			zoomTo(allBoxes().findIndex(({ element }) => element === clicked));
	});
	reset.addEventListener('click', () => {
		zoomTo(0);
		allBoxes()[0].element.scrollIntoView({ block: 'nearest', inline: 'nearest' });
	});
	search.addEventListener('input', showSearch);
	ignoreCase.addEventListener('change', showSearch);
	(root.parentNode === document ? document : root)
		.addEventListener('keydown', (event) => onKey(/** @type {KeyboardEvent} */ (event)));
}

const picture = document.currentScript?.closest('svg');

if (picture)
	start(picture);
