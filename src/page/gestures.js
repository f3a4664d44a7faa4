// Mouse and keyboard, for all that shares the timeline's viewport.

/** @import {Viewport} from '#page/viewport.js' */

export const GESTURE_HELP =
  'Wheel or W/S zooms · drag or A/D pans · double-click zooms to a block · 0 shows all';

let lastPageScroll = -Infinity;
addEventListener('scroll', (event) => {
  lastPageScroll = event.timeStamp;
});

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Viewport} viewport
 */
export function steerByPointer(canvas, viewport) {
  canvas.classList.add('steered');
  canvas.addEventListener(
    'wheel',
    (event) => {
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
      // Someone who is scrolling the page past the timeline must not start to zoom it by accident.
      const passesBy = event.timeStamp - lastPageScroll < 250 || (viewport.showsAll && event.deltaY > 0);
      if (passesBy && !sideways && !event.ctrlKey) return;
      event.preventDefault();
      if (sideways) viewport.pan(((event.deltaX || event.deltaY) * unit) / canvas.clientWidth);
      else viewport.zoom(Math.exp((event.deltaY * unit) / 300), event.offsetX / canvas.clientWidth);
    },
    {passive: false},
  );

  let lastX = 0;
  canvas.addEventListener('pointerdown', (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    lastX = event.clientX;
  });
  canvas.addEventListener('pointermove', (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    viewport.pan((lastX - event.clientX) / canvas.clientWidth);
    lastX = event.clientX;
  });
}

/**
 * @param {HTMLElement} element
 * @param {Viewport} viewport
 */
export function steerByKeys(element, viewport) {
  /** @type {[string[], () => void][]} */
  const actions = [
    [['w', '+', '='], () => viewport.zoom(0.7)],
    [['s', '-'], () => viewport.zoom(1 / 0.7)],
    [['a', 'arrowleft'], () => viewport.pan(-0.15)],
    [['d', 'arrowright'], () => viewport.pan(0.15)],
    [['0', 'home'], () => viewport.showAll()],
  ];
  addEventListener('keydown', (event) => {
    // With the focus nowhere else, pointing at the timeline is enough.
    const {activeElement} = document;
    const isMeant =
      element.contains(activeElement) || (activeElement === document.body && element.matches(':hover'));
    const action = actions.find(([keys]) => keys.includes(event.key.toLowerCase()));
    if (!isMeant || !action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action[1]();
  });
}
