// Light and dark. The page follows the system until the reader chooses.

import {button} from '#page/dom.js';

const STORAGE_KEY = 'backstall-theme';

const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
/** @type {Map<string, string>} */
const colours = new Map();

/** Fires "change". */
export const theme = new EventTarget();

/** @param {boolean} dark */
function apply(dark) {
  document.documentElement.dataset.theme = dark ? 'dark' : 'light';
  colours.clear();
  theme.dispatchEvent(new Event('change'));
}

/** A browser may refuse storage to a file. The choice then lasts until the page is closed or reloaded. */
function storedChoice() {
  try {
    return localStorage.getItem(STORAGE_KEY);
  } catch {
    return null;
  }
}

/** @param {boolean} dark */
function choose(dark) {
  apply(dark);
  try {
    // Switching back to the system's theme is the way to follow it again.
    if (dark === systemIsDark.matches) localStorage.removeItem(STORAGE_KEY);
    else localStorage.setItem(STORAGE_KEY, dark ? 'dark' : 'light');
  } catch {
    // See storedChoice.
  }
}

export function followSystemTheme() {
  const update = () => {
    const choice = storedChoice();
    apply(choice === null ? systemIsDark.matches : choice === 'dark');
  };
  update();
  systemIsDark.addEventListener('change', update);
}

export function themeButton() {
  return button(
    '◐',
    () => choose(document.documentElement.dataset.theme !== 'dark'),
    'Switch between light and dark',
  );
}

/**
 * The value of one of the style sheet's variables, for a canvas.
 * @param {string} name
 */
export function colour(name) {
  const value = colours.get(name) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  colours.set(name, value);
  return value;
}
