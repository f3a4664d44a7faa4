// Makes elements. Text only ever becomes a text node, so no name from a program can become markup.

/**
 * Shows control characters, and those that reorder text, as escapes.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, (letter) => {
    const code = letter.charCodeAt(0);
    return code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`;
  });
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const present = children.filter((child) => child !== null && child !== undefined && child !== false);
  element.replaceChildren(...present.map((child) => (typeof child === 'string' ? visible(child) : child)));
  return element;
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, visible(String(value)));
  return fill(element, ...children);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | number>} attributes A string is its class.
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  return build(
    document.createElement(tag),
    typeof attributes === 'string' ? {class: attributes} : attributes,
    children,
  );
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * @param {string} text
 * @param {() => void} act
 * @param {string} label For a text that is only a sign.
 */
export function button(text, act, label = '') {
  const element = el(
    'button',
    label ? {type: 'button', title: label, 'aria-label': label} : {type: 'button'},
    text,
  );
  element.addEventListener('click', ({detail: mouseClicks}) => {
    act();
    // Someone who pressed a key goes on from here, wherever the action has led.
    if (mouseClicks === 0) element.focus({preventScroll: true});
  });
  return element;
}

/**
 * @param {string} title
 * @param {Child} remark
 * @param {Child[]} children
 */
export function section(title, remark, ...children) {
  return el(
    'section',
    {id: title.toLowerCase().replaceAll(' ', '-')},
    el('div', 'heading', el('h2', {}, title), remark ? el('p', 'faint', remark) : null),
    ...children,
  );
}

/**
 * Backstall's own sentences, in which backticks enclose what one would type.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 === 1 ? el('code', {}, part) : part));
}

/** @param {number} share */
export function meter(share) {
  return el('span', 'meter', el('span', {style: `width: ${100 * Math.min(share || 0, 1)}%`}));
}

/** @param {[string, Child][]} pairs Those without a value are left out. */
export function facts(pairs) {
  return el(
    'dl',
    'facts',
    ...pairs.flatMap(([name, value]) => (value ? [el('dt', {}, name), el('dd', {}, value)] : [])),
  );
}

export function prefersStillness() {
  return matchMedia('(prefers-reduced-motion: reduce)').matches;
}

/** @param {Element} element */
export function scrollTo(element) {
  element.scrollIntoView({behavior: prefersStillness() ? 'auto' : 'smooth'});
}
