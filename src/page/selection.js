// The block of the timeline that is selected, and the ways from it to others.

/** @import {Hit, Rows} from '#page/timeline-rows.js' */
/** @import {Viewport} from '#page/viewport.js' */

/** Fires "change", and "step" if the new block may lie out of sight. */
export class BlockSelection extends EventTarget {
  /** @type {Hit | null} */
  hit = null;
  /** @type {Hit[]} A command's enqueue, or a call's commands. */
  linked = [];
  #rows;
  #viewport;

  /**
   * @param {Rows} rows
   * @param {Viewport} viewport
   */
  constructor(rows, viewport) {
    super();
    this.#rows = rows;
    this.#viewport = viewport;
  }

  /** @param {Hit | null} hit */
  set(hit) {
    this.hit = hit;
    this.linked = hit ? this.#rows.linkedTo(hit) : [];
    this.dispatchEvent(new Event('change'));
  }

  /** The middle of the part of the block that is in view, or else of the view. */
  get time() {
    const view = this.#viewport;
    const {begin, end} = this.hit?.row.lane.slice(this.hit.index) ?? view;
    const [from, to] = [Math.max(begin, view.begin), Math.min(end, view.end)];
    return from <= to ? (from + to) / 2 : view.begin + view.span / 2;
  }

  /** @param {1 | -1} direction */
  stepAlong(direction) {
    if (!this.hit) return;
    const {row, index} = this.hit;
    this.#stepTo({row, index: Math.max(0, Math.min(index + direction, row.lane.size - 1))});
  }

  /**
   * Goes to the next row that has a block in view. Without a selection, it starts in a row of calls.
   * @param {1 | -1} direction
   */
  stepAcross(direction) {
    const {all} = this.#rows;
    const from = this.hit ? all.indexOf(this.hit.row) : -1;
    const ahead = direction > 0 || !this.hit ? all.slice(from + 1) : all.slice(0, from).reverse();
    const {time} = this;
    const hits = ahead.map((row) => ({row, index: row.lane.indexAt(time, Infinity)}));
    const inView = hits.filter(({row, index}) => this.#viewport.shows(row.lane.slice(index)));
    const start = this.hit ? undefined : inView.find(({row}) => !row.showsStates);
    this.#stepTo(start ?? inView[0] ?? hits[0]);
  }

  jump() {
    this.#stepTo(this.linked[0]);
  }

  zoom() {
    if (this.hit) this.#viewport.glideTo(this.hit.row.lane.slice(this.hit.index));
  }

  /** @param {Hit | undefined} hit */
  #stepTo(hit) {
    if (!hit) return;
    this.set(hit);
    this.#viewport.reveal(hit.row.lane.slice(hit.index));
    this.dispatchEvent(new Event('step'));
  }
}
