// What all charts over time share: the axis, its grid, and the marks of a finding.

import {moment} from '#page/format.js';
import {line, Surface} from '#page/surface.js';
import {colour} from '#page/theme.js';

/** @import {Viewport} from '#page/viewport.js' */

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Viewport} viewport
 * @param {number} width
 * @param {number} height
 */
export function drawGrid(pen, viewport, width, height) {
  pen.fillStyle = colour('grid');
  for (const time of viewport.ticks(width).times)
    pen.fillRect(Math.round(viewport.xOf(time, width)), 0, 1, height);
  pen.fillStyle = colour('accent');
  pen.globalAlpha = 0.12;
  fillMarks(pen, viewport, width, 0, height);
  pen.globalAlpha = 1;
  const chosen = viewport.marks[viewport.chosenMark];
  for (const x of chosen ? edgesOf(chosen, viewport, width) : [])
    line(
      pen,
      [
        [x, 0],
        [x, height],
      ],
      colour('accent'),
      [3, 3],
    );
}

/**
 * @param {Interval} mark
 * @param {Viewport} viewport
 * @param {number} width
 */
function edgesOf({begin, end}, viewport, width) {
  return [begin, end].map((time) => Math.max(-3, Math.min(viewport.xOf(time, width), width + 3)));
}

/**
 * The marks are one shape, so that they get no darker where they overlap.
 * @param {CanvasRenderingContext2D} pen
 * @param {Viewport} viewport
 * @param {number} width
 * @param {number} top
 * @param {number} height
 */
function fillMarks(pen, viewport, width, top, height) {
  pen.beginPath();
  for (const mark of viewport.marks.filter((each) => viewport.shows(each))) {
    const [left, right] = edgesOf(mark, viewport, width);
    pen.rect(left, top, Math.max(right - left, 2), height);
  }
  pen.fill();
}

/** @param {Viewport} viewport */
export function timeAxis(viewport) {
  const axis = new Surface('', (pen, width, height) => {
    const {step, times} = viewport.ticks(width);
    for (const time of times) {
      const x = Math.round(viewport.xOf(time, width));
      const text = moment(time, step);
      pen.fillStyle = colour('line');
      pen.fillRect(x, height - 16, 1, 16);
      pen.fillStyle = colour('faint');
      if (x + 8 + pen.measureText(text).width < width) pen.fillText(text, x + 5, height - 9);
    }
    pen.fillStyle = colour('accent');
    fillMarks(pen, viewport, width, height - 3, 3);
    if (viewport.showsAll) return;
    // Where the view lies in the whole run.
    pen.fillStyle = colour('grid');
    pen.fillRect(0, 0, width, 4);
    pen.fillStyle = colour('accent');
    pen.fillRect(
      (viewport.begin / viewport.length) * (width - 4),
      0,
      4 + (viewport.span / viewport.length) * width,
      4,
    );
  });
  viewport.addEventListener('change', () => axis.redraw());
  return axis;
}
