// Device memory over time, and what made up its peak.

import {drawGrid} from '#page/axis.js';
import {el, section} from '#page/dom.js';
import {bytes, moment, percent} from '#page/format.js';
import {steerByPointer} from '#page/gestures.js';
import {firstWhere} from '#page/lane.js';
import {line, plate, Surface} from '#page/surface.js';
import {figureColumn, table, textColumn} from '#page/table.js';
import {colour} from '#page/theme.js';

/** @import {Viewport} from '#page/viewport.js' */

const HEADROOM = 26;

/**
 * @param {number[]} levels
 * @param {number} time
 */
function stepAfter(levels, time) {
  return firstWhere(levels.length / 2, (step) => levels[2 * step] > time);
}

/**
 * @param {number[]} levels
 * @param {number} time
 */
function levelAt(levels, time) {
  return levels[2 * stepAfter(levels, time) - 1] ?? 0;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} width
 * @param {number} height
 * @param {Run} run
 * @param {Viewport} viewport
 */
function drawMemory(pen, width, height, {report, view}, viewport) {
  const peak = report.peak_device_bytes ?? 0;
  const reachable = report.reachable_peak_bytes ?? peak;
  const yOf = (/** @type {number} */ level) => height - 1 - (level / peak) * (height - 1 - HEADROOM);
  const outline = (/** @type {number[]} */ levels) => {
    const path = new Path2D();
    path.moveTo(-2, height + 2);
    let y = yOf(levelAt(levels, viewport.begin - view.offset));
    path.lineTo(-2, y);
    for (let step = stepAfter(levels, viewport.begin - view.offset); 2 * step < levels.length; ++step) {
      const x = viewport.xOf(levels[2 * step] + view.offset, width);
      if (x > width) break;
      path.lineTo(x, y);
      y = yOf(levels[2 * step + 1]);
      path.lineTo(x, y);
    }
    path.lineTo(width + 2, y);
    path.lineTo(width + 2, height + 2);
    return path;
  };
  drawGrid(pen, viewport, width, height);
  const held = outline(view.held);
  pen.fillStyle = colour('held');
  pen.fill(held);
  pen.fillStyle = colour('needed');
  if (view.needed.length > 0) pen.fill(outline(view.needed));
  pen.strokeStyle = colour('held-edge');
  pen.lineWidth = 1;
  pen.stroke(held);

  if (reachable < peak) {
    line(
      pen,
      [
        [0, yOf(reachable)],
        [width, yOf(reachable)],
      ],
      colour('text'),
      [5, 4],
    );
    plate(pen, `reachable peak ${bytes(reachable)}`, 8, yOf(reachable));
  }
  const peakX = viewport.xOf(view.peakTime + view.offset, width);
  if (peakX < 0 || peakX > width) return;
  const text = `peak ${bytes(peak)}`;
  const textWidth = pen.measureText(text).width;
  pen.fillStyle = colour('text');
  pen.fill(new Path2D(`M${peakX - 4} ${HEADROOM - 8}h8l-4 7z`));
  pen.fillText(text, Math.max(4, Math.min(peakX - textWidth / 2, width - textWidth - 4)), HEADROOM - 16);
}

/**
 * A row to go below the timeline.
 * @param {Run} run
 * @param {Viewport} viewport
 * @param {boolean} isOneOfSeveral
 */
export function memoryChart(run, viewport, isOneOfSeveral) {
  const {view} = run;
  if (view.held.length === 0) return null;
  const knowsUses = run.report.reachable_peak_bytes !== null;
  const chart = new Surface('Device memory over time', (pen, width, height) =>
    drawMemory(pen, width, height, run, viewport),
  );
  chart.explainWith((x) => {
    const width = chart.canvas.clientWidth;
    const time = viewport.timeAt(x, width);
    return {
      title: `${bytes(levelAt(view.held, time - view.offset))} held`,
      lines: [
        ...(knowsUses ? [`${bytes(levelAt(view.needed, time - view.offset))} needed`] : []),
        `at ${moment(time, viewport.span / width)}`,
      ],
    };
  });
  steerByPointer(chart.canvas, viewport);
  viewport.addEventListener('change', () => chart.redraw());
  return el(
    'div',
    'strip memory',
    el(
      'div',
      'label',
      el('span', {}, 'Device memory'),
      isOneOfSeveral && el('small', {}, view.label),
      el('small', 'key', el('i', 'held'), 'held'),
      knowsUses &&
        el(
          'small',
          {class: 'key', title: 'Each object from its first use to its last'},
          el('i', 'needed'),
          'needed',
        ),
    ),
    chart.canvas,
  );
}

/**
 * The report keeps apart what came through different callers, which would look like repeated rows.
 * @param {RunReport['peak_allocations']} groups
 */
function byKindAndPlace(groups) {
  /** @type {Map<string, RunReport['peak_allocations'][0]>} */
  const sums = new Map();
  for (const group of groups) {
    const key = `${group.kind} ${group.bytes / group.count} ${group.where}`;
    const sum = sums.get(key) ?? {count: 0, bytes: 0};
    sums.set(key, {...group, count: sum.count + group.count, bytes: sum.bytes + group.bytes});
  }
  return [...sums.values()];
}

/** @param {RunReport} report */
export function peakSection({
  peak_allocations: groups,
  peak_device_bytes: peak,
  reachable_peak_bytes: reachable,
  driver_peak_bytes: counted,
}) {
  if (groups.length === 0 || !peak) return null;
  const reach =
    reachable === null
      ? 'How much of it was needed at once is not known.'
      : reachable < peak
        ? `Holding each object only from its first use to its last would reach ${bytes(reachable)}.`
        : 'All of it is in use at once.';
  return section(
    'Memory',
    `${bytes(peak)} at the peak${counted === null ? '' : `; the driver counted ${bytes(counted)}`}. ${reach}`,
    table('allocations at the peak', byKindAndPlace(groups), [
      textColumn('Allocation', (group) => group.kind),
      textColumn('Made at', (group) => [group.where, ...group.callers.slice(0, 1)].join(' ← ')),
      figureColumn('Count', (group) => group.count),
      figureColumn('Each', (group) => group.bytes / group.count, bytes),
      figureColumn('Share', (group) => group.bytes / peak, percent),
      {...figureColumn('Size', (group) => group.bytes, bytes), ranks: true},
    ]),
  );
}
