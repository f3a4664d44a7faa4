// Mouse, touch and keyboard, for all that shares the timeline's viewport.

/** @import {BlockSelection} from '#page/selection.js' */
/** @import {Viewport} from '#page/viewport.js' */

export const GESTURE_HELP =
  'Ctrl+wheel, pinch or W/S zooms · drag or A/D pans · double-click zooms to a block · 0 shows all';

// A press that moves by fewer pixels than this is a click, and not a drag.
const CLICK_SLACK = 5;

/** @type {{x: number, y: number} | null} Where the mouse is in the window. */
let mouse = null;
addEventListener('pointermove', (event) => {
  mouse = event.pointerType === 'touch' ? null : {x: event.clientX, y: event.clientY};
});
document.documentElement.addEventListener('pointerleave', () => (mouse = null));

/**
 * @param {Element} canvas
 * @param {number} x In the window.
 */
function shareOfWidth(canvas, x) {
  return (x - canvas.getBoundingClientRect().left) / canvas.clientWidth;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Viewport} viewport
 * @param {(event: PointerEvent) => void} [click] Is not called for a drag or a pinch.
 */
export function steerByPointer(canvas, viewport, click) {
  canvas.classList.add('steered');
  canvas.addEventListener(
    'wheel',
    (event) => {
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      // A pinch on a touchpad also comes as the wheel with Ctrl.
      const zooms = event.ctrlKey || event.metaKey;
      const pans = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
      // The wheel alone is left to scroll the rows and the page.
      if (!zooms && !pans) return;
      event.preventDefault();
      if (zooms) viewport.zoom(Math.exp((event.deltaY * unit) / 300), shareOfWidth(canvas, event.clientX));
      else viewport.pan(((event.deltaX || event.deltaY) * unit) / canvas.clientWidth);
    },
    {passive: false},
  );

  /** @type {Map<number, number>} The last x of each pointer that is down. */
  const pressed = new Map();
  let isDrag = false;
  canvas.addEventListener('pointerdown', (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, event.clientX);
    isDrag = pressed.size > 1;
  });
  canvas.addEventListener('pointermove', ({pointerId, clientX}) => {
    const lastX = pressed.get(pointerId);
    if (lastX === undefined || (!isDrag && Math.abs(clientX - lastX) < CLICK_SLACK)) return;
    isDrag = true;
    pressed.set(pointerId, clientX);
    const otherX = [...pressed].find(([id]) => id !== pointerId)?.[1];
    if (otherX === undefined) return viewport.pan((lastX - clientX) / canvas.clientWidth);
    // Fingers that are nearly above each other would zoom wildly.
    const [before, after] = [lastX, clientX].map((x) => Math.max(Math.abs(x - otherX), 20));
    viewport.zoom(before / after, shareOfWidth(canvas, otherX));
  });
  canvas.addEventListener('pointerup', (event) => {
    if (pressed.delete(event.pointerId) && !isDrag) click?.(event);
  });
  canvas.addEventListener('pointercancel', (event) => pressed.delete(event.pointerId));
}

/** @param {Element} element */
function isInSight(element) {
  const {top, bottom} = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/**
 * @param {HTMLElement} element
 * @param {Viewport} viewport
 * @param {BlockSelection} selection
 */
export function steerByKeys(element, viewport, selection) {
  const zoom = (/** @type {number} */ factor) => {
    const canvas = mouse && document.elementFromPoint(mouse.x, mouse.y)?.closest('.steered');
    viewport.zoom(factor, mouse && canvas ? shareOfWidth(canvas, mouse.x) : viewport.xOf(selection.time, 1));
  };
  const sideways = (/** @type {1 | -1} */ direction) =>
    selection.hit ? selection.stepAlong(direction) : viewport.pan(0.15 * direction);
  /** @type {Record<string, () => void>} These mean nothing else on the page, so they need no focus. */
  const inSight = {
    w: () => zoom(0.7),
    '+': () => zoom(0.7),
    '=': () => zoom(0.7),
    s: () => zoom(1 / 0.7),
    '-': () => zoom(1 / 0.7),
    a: () => viewport.pan(-0.15),
    d: () => viewport.pan(0.15),
    f: () => selection.zoom(),
    0: () => viewport.showAll(),
    escape: () => selection.set(null),
  };
  /** @type {Record<string, () => void>} */
  const inFocus = {
    arrowleft: () => sideways(-1),
    arrowright: () => sideways(1),
    arrowup: () => selection.stepAcross(-1),
    arrowdown: () => selection.stepAcross(1),
    enter: () => (selection.hit ? selection.jump() : selection.stepAcross(1)),
    home: () => viewport.showAll(),
  };
  addEventListener('keydown', (event) => {
    const focused = document.activeElement;
    const key = event.key.toLowerCase();
    const isTyping = focused?.matches('input:not([type=checkbox]), select, textarea');
    const pressesButton = key === 'enter' && focused?.matches('button, input');
    if (isTyping || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
    const hasFocus = element.contains(focused);
    const action = (hasFocus && inFocus[key]) || ((hasFocus || isInSight(element)) && inSight[key]);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
