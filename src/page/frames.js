// Frame times, for a program that swaps.

import {el, section} from '#page/dom.js';
import {bytes, counted, nanos, NANOS_PER_SECOND, seconds} from '#page/format.js';
import {line, plate, Surface} from '#page/surface.js';
import {figureColumn, table} from '#page/table.js';
import {colour} from '#page/theme.js';

/** @typedef {ReturnType<typeof framesOf>[0]} Frame */

/** @param {number[]} rows As report/page/run_view.cpp wrote them. */
function framesOf(rows) {
  const columns = 8;
  return Array.from({length: rows.length / columns}, (_, index) => {
    const [number, begin, length, device, waited, swap, launches, transferred] = rows.slice(
      index * columns,
      (index + 1) * columns,
    );
    return {number, begin, length, device, waited, swap, launches, transferred};
  });
}

/**
 * @param {Frame[]} frames
 * @param {FrameFigures} figures
 * @param {(frame: Frame) => void} choose
 */
function frameChart(frames, figures, choose) {
  // One very long frame must not flatten the rest; it is cut off, and marked.
  const ceiling = Math.min(figures.longest_s, 2 * figures.p99_s, 10 * figures.median_s) * NANOS_PER_SECOND;
  const chart = new Surface('The time of each frame', (pen, width, height) => {
    const step = width / frames.length;
    const yOf = (/** @type {number} */ time) => height - Math.min(time / ceiling, 1) * (height - 16);
    frames.forEach(({length}, index) => {
      pen.fillStyle = colour('bar');
      pen.fillRect(index * step, yOf(length), step > 4 ? step - 1 : Math.max(step, 1), height);
      pen.fillStyle = colour('text');
      if (length > ceiling + 1) pen.fill(new Path2D(`M${(index + 0.5) * step - 4} 13h8l-4 -7z`));
    });
    const y = yOf(figures.median_s * NANOS_PER_SECOND);
    line(
      pen,
      [
        [0, y],
        [width, y],
      ],
      colour('text'),
      [5, 4],
    );
    const text = `median ${seconds(figures.median_s)}`;
    plate(pen, text, width - pen.measureText(text).width - 8, y);
  });
  const longestAt = (/** @type {number} */ x) => {
    const indexAt = (/** @type {number} */ place) =>
      Math.max(
        0,
        Math.min(Math.floor((place / chart.canvas.clientWidth) * frames.length), frames.length - 1),
      );
    return frames
      .slice(indexAt(x - 1), indexAt(x + 1) + 1)
      .reduce((one, other) => (other.length > one.length ? other : one));
  };
  chart.explainWith((x) => {
    const frame = longestAt(x);
    return {
      title: `Frame ${frame.number}: ${nanos(frame.length)}`,
      lines: ['Click to see it on the timeline'],
    };
  });
  chart.canvas.addEventListener('click', (event) => choose(longestAt(event.offsetX)));
  return el('div', 'panel frame-chart', chart.canvas);
}

/**
 * @param {Run} run
 * @param {(moment: Interval, name: string, text: string) => void} show
 */
export function frameSection({report: {frames: figures}, view}, show) {
  if (!figures) return null;
  const frames = framesOf(view.frames);
  const choose = (/** @type {Frame} */ {number, begin, length}) =>
    show({begin, end: begin + length}, `frame ${number}`, `took ${nanos(length)}.`);
  const time = (/** @type {Figure | undefined} */ value) =>
    seconds(typeof value === 'number' ? value / NANOS_PER_SECOND : null);
  // Work that took no time at all was not timed.
  const isTimed = (/** @type {Frame} */ {device, launches, transferred}) =>
    figures.mean.device_s !== null && (device > 0 || launches + transferred === 0);
  const remark =
    `${counted(figures.count, 'frame')} at ${figures.per_second.toFixed(1)} a second. Half took at most ` +
    `${seconds(figures.median_s)}, 99% at most ${seconds(figures.p99_s)}, and the longest ${seconds(figures.longest_s)}.`;
  return section(
    'Frames',
    remark,
    frameChart(frames, figures, choose),
    table(
      'frames',
      frames,
      [
        {...figureColumn('Frame', (frame) => frame.number, String), isFigure: false},
        figureColumn('Launches', (frame) => frame.launches),
        figureColumn('Transfers', (frame) => frame.transferred, bytes),
        figureColumn('Device', (frame) => (isTimed(frame) ? frame.device : null), time),
        figureColumn('Waiting', (frame) => frame.waited, time),
        figureColumn('Swap', (frame) => frame.swap, time),
        {...figureColumn('Frame time', (frame) => frame.length, time), ranks: true},
      ],
      choose,
    ),
  );
}
