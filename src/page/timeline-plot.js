// Draws the rows of the timeline, and tells what lies under the pointer.

import {ACTIVITIES, paintActivity} from '#page/activities.js';
import {drawGrid} from '#page/axis.js';
import {tipOf, titleOf} from '#page/block-text.js';
import {visible} from '#page/dom.js';
import {counted} from '#page/format.js';
import {steerByPointer} from '#page/gestures.js';
import {fitted, plate, Surface} from '#page/surface.js';
import {colour} from '#page/theme.js';

/** @import {BlockSelection} from '#page/selection.js' */
/** @import {Hit, Row, Rows} from '#page/timeline-rows.js' */
/** @import {Viewport} from '#page/viewport.js' */

// More arrows than this would hide what they point at, so then only the widest commands get one.
const MAX_ARROWS = 40;
const NARROWEST_WITH_ARROW = 3;
const NARROWEST_WITH_NAME = 34;
const NARROWEST_WITH_NUMBER = 16;
const FINGER_SLACK = 12;

export class TimelinePlot {
  #rows;
  #viewport;
  #scroller;
  #selection;
  /** @type {Hit[]} What is pointed at, and its other half if that is an enqueue or a command. */
  #pointed = [];

  /**
   * @param {Rows} rows
   * @param {Viewport} viewport
   * @param {HTMLElement} scroller
   * @param {BlockSelection} selection
   */
  constructor(rows, viewport, scroller, selection) {
    this.#selection = selection;
    this.#rows = rows;
    this.#viewport = viewport;
    this.#scroller = scroller;
    this.surface = new Surface('Threads and queues over time', (pen, width, height) =>
      this.#draw(pen, width, height),
    );
    this.surface.explainWith((x, y) => {
      const hit = this.#hitAt(x, y);
      if (hit?.row !== this.#pointed[0]?.row || hit?.index !== this.#pointed[0]?.index) {
        this.#pointed = hit ? [hit, ...rows.linkedTo(hit)] : [];
        this.surface.redraw();
      }
      return hit && tipOf(hit);
    });
    steerByPointer(this.surface.canvas, viewport, ({offsetX, offsetY, pointerType}) =>
      selection.set(this.#hitAt(offsetX, offsetY, pointerType === 'touch' ? FINGER_SLACK : undefined)),
    );
    selection.addEventListener('change', () => this.surface.redraw());
    this.surface.canvas.addEventListener('dblclick', (event) => {
      const hit = this.#hitAt(event.offsetX, event.offsetY);
      if (hit) viewport.glideTo(hit.row.lane.slice(hit.index));
    });
    viewport.addEventListener('change', () => this.surface.redraw());
    scroller.addEventListener('scroll', () => this.surface.redraw());
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} slack In pixels.
   */
  #hitAt(x, y, slack = 3) {
    const width = this.surface.canvas.clientWidth;
    const row = x < 0 ? undefined : this.#rows.at(y + this.#scroller.scrollTop, slack);
    const index =
      row?.lane.indexAt(this.#viewport.timeAt(x, width), (slack * this.#viewport.span) / width) ?? -1;
    return row && index >= 0 ? {row, index} : null;
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} width
   * @param {number} height
   */
  #draw(pen, width, height) {
    const top = this.#scroller.scrollTop;
    const isInSight = (/** @type {{top: number, height: number}} */ box) =>
      box.top + box.height > top && box.top < top + height;
    drawGrid(pen, this.#viewport, width, height);
    pen.translate(0, -top);
    for (const band of this.#rows.bands.filter(isInSight)) {
      pen.fillStyle = colour(band.isHeading ? 'inset' : 'grid');
      if (band.isHeading) pen.fillRect(0, band.top, width, band.height);
      else pen.fillRect(0, band.top + band.height - 1, width, 1);
    }
    const commands = this.#rows.all.filter(isInSight).flatMap((row) => this.#drawRow(pen, row, width));
    const lengthOf = (/** @type {Hit} */ {row, index}) => row.lane.ends[index] - row.lane.begins[index];
    const arrows = commands.sort((one, other) => lengthOf(other) - lengthOf(one)).slice(0, MAX_ARROWS);
    pen.globalAlpha = this.#pointed.length > 1 || this.#selection.linked.length > 0 ? 0.15 : 0.55;
    const drawn = arrows.filter((hit) => this.#drawArrow(pen, hit, width, false));
    this.surface.canvas.dataset.arrows = String(drawn.length);
    pen.globalAlpha = 1;
    const {hit: selected, linked} = this.#selection;
    for (const hit of [...this.#pointed, ...linked]) this.#outline(pen, hit, width, 1.5);
    if (selected) this.#outline(pen, selected, width, 3);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Hit} hit
   * @param {number} width
   * @param {number} thickness
   */
  #outline(pen, hit, width, thickness) {
    if (this.#viewport.shows(hit.row.lane.slice(hit.index))) {
      const [left, right] = this.#edgesOf(hit, width);
      pen.strokeStyle = colour('text');
      pen.lineWidth = thickness;
      pen.strokeRect(left, hit.row.top, Math.max(right - left, 1), hit.row.height);
    }
    this.#drawArrow(pen, hit, width, true);
  }

  /**
   * @param {Hit} hit
   * @param {number} width
   */
  #edgesOf({row, index}, width) {
    return [
      Math.max(this.#viewport.xOf(row.lane.begins[index], width), -2),
      Math.min(this.#viewport.xOf(row.lane.ends[index], width), width + 2),
    ];
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Row} row
   * @param {number} width
   * @returns {Hit[]} The commands that could do with an arrow.
   */
  #drawRow(pen, row, width) {
    const {lane} = row;
    const commands = [];
    /** @type {{left: number, right: number, activity: number, count: number}[]} Stretches of slices too narrow for a name. */
    const clusters = [];
    let drawnTo = -Infinity;
    let index = lane.firstEndingAfter(this.#viewport.begin);
    for (; index < lane.size && lane.begins[index] <= this.#viewport.end; ++index) {
      const [left, right] = this.#edgesOf({row, index}, width);
      const room = right - left;
      const activity = lane.activity(index);
      if (room < NARROWEST_WITH_ARROW && row.track.kind === 'queue') {
        const last = clusters.at(-1);
        const cluster =
          last && left - last.right < NARROWEST_WITH_ARROW ? last : {left, right, activity, count: 0};
        if (cluster !== last) clusters.push(cluster);
        Object.assign(cluster, {right, count: cluster.count + lane.count(index)});
      }
      if (right <= drawnTo) continue;
      const drawnWidth = room > 4 && !row.showsStates ? room - 0.75 : Math.max(room, 0.75);
      paintActivity(pen, activity, left, row.top, drawnWidth, row.height);
      drawnTo = left + drawnWidth;
      if (room >= NARROWEST_WITH_ARROW && row.track.kind === 'queue' && left >= 0)
        commands.push({row, index});
      if (room >= (row.track.kind === 'frames' ? NARROWEST_WITH_NUMBER : NARROWEST_WITH_NAME))
        label(pen, row, activity, nameThatFits(pen, {row, index}, room - 10), left);
    }
    for (const cluster of clusters) {
      const text = counted(cluster.count, 'command');
      if (cluster.right - cluster.left > 7 * text.length)
        label(pen, row, cluster.activity, text, cluster.left);
    }
    return commands;
  }

  /**
   * From a command's enqueue to its start.
   * @param {CanvasRenderingContext2D} pen
   * @param {Hit} hit
   * @param {number} width
   * @param {boolean} isPointed Only then is an arrow drawn that comes from out of sight.
   */
  #drawArrow(pen, {row, index}, width, isPointed) {
    const slice = row.lane.slice(index);
    const enqueued = slice.begin - slice.lead;
    const from = row.track.kind === 'queue' && this.#rows.linkedTo({row, index})[0]?.row;
    if (!from || (enqueued < this.#viewport.begin && !isPointed)) return false;
    const [fromX, toX] = [enqueued, slice.begin].map(
      (time) => Math.max(-width, Math.min(this.#viewport.xOf(time, width), 2 * width)) + 0.5,
    );
    const fromY = from.top + from.height;
    const toY = row.top - 4;
    pen.strokeStyle = pen.fillStyle = colour('text');
    pen.lineWidth = isPointed ? 1.5 : 0.75;
    pen.stroke(new Path2D(`M${fromX} ${fromY}C${fromX} ${toY} ${toX} ${fromY} ${toX} ${toY}`));
    pen.fill(new Path2D(`M${toX - 2.5} ${toY}h5l-2.5 4.5z`));
    return true;
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Row} row
 * @param {number} activity
 * @param {string} text
 * @param {number} left
 */
function label(pen, row, activity, text, left) {
  const style = ACTIVITIES[activity];
  if (!text || style.texture === 'low') return;
  plate(
    pen,
    text,
    Math.max(left, 0) + 5,
    row.top + row.height / 2,
    colour(style.colour),
    colour(`on-${style.colour}`),
  );
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Hit} hit
 * @param {number} room
 */
function nameThatFits(pen, hit, room) {
  const title = titleOf(hit);
  if (pen.measureText(title).width <= room) return visible(title);
  const {frame, count} = hit.row.lane.slice(hit.index);
  // A number that is cut would name another frame.
  if (frame > 0) return count === 1 && pen.measureText(String(frame)).width <= room ? String(frame) : '';
  // The prefix says least about a function, so it is dropped before the name is cut.
  return hit.row.showsStates ? '' : fitted(pen, hit.row.lane.withoutPrefix(title), room);
}
