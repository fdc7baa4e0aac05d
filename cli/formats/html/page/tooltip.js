// The one tooltip. It is a live region, so a screen reader hears what the keyboard reaches.
import { byId, make } from './dom.js';

const TOOLTIP_GAP = 14;

/**
 * Shows it beside a point of the window.
 * @param {number} x
 * @param {number} y
 * @param {string} heading
 * @param {(Node | string)[][]} lines empty ones are left out
 */
export function showTooltip(x, y, heading, lines) {
	const tooltip = byId('tooltip');

	tooltip.replaceChildren(make('b', '', heading),
		...lines.filter((line) => line.length).map((line) => make('p', '', ...line)));
	tooltip.hidden = false;

	const { width, height } = tooltip.getBoundingClientRect();
	const below = y + TOOLTIP_GAP + height < innerHeight;

	tooltip.style.left = `${Math.max(Math.min(x + TOOLTIP_GAP, innerWidth - width - 8), 0)}px`;
	tooltip.style.top = `${below ? y + TOOLTIP_GAP : Math.max(y - TOOLTIP_GAP - height, 0)}px`;
}

export function hideTooltip() {
	byId('tooltip').hidden = true;
}
