// The stretch of time that the timeline and the memory chart show.

import {prefersStillness} from '#page/dom.js';
import {roundStep} from '#page/format.js';

const SHORTEST = 200;
const GLIDE_MS = 300;

/** Fires "change". */
export class Viewport extends EventTarget {
  begin = 0;
  /** @type {Interval[]} The evidence of the chosen finding. */
  marks = [];
  chosenMark = 0;
  #glide = 0;

  /** @param {number} length Of the whole run. */
  constructor(length) {
    super();
    this.length = Math.max(length, SHORTEST);
    this.end = this.length;
  }

  get span() {
    return this.end - this.begin;
  }

  get showsAll() {
    return this.span >= this.length;
  }

  /**
   * @param {number} time
   * @param {number} width
   */
  xOf(time, width) {
    return ((time - this.begin) / this.span) * width;
  }

  /**
   * @param {number} x
   * @param {number} width
   */
  timeAt(x, width) {
    return this.begin + (x / width) * this.span;
  }

  /** @param {number} width */
  ticks(width) {
    const step = roundStep((this.span / width) * 110);
    const times = [];
    for (let time = Math.ceil(this.begin / step) * step; time <= this.end; time += step) times.push(time);
    return {step, times};
  }

  /**
   * @param {number} factor Below 1 zooms in.
   * @param {number} pivot The share of the width that stays in place.
   */
  zoom(factor, pivot = 0.5) {
    const span = Math.max(this.span * factor, SHORTEST);
    this.#set(this.begin + pivot * (this.span - span), span);
  }

  /** @param {number} share Of the width. */
  pan(share) {
    this.#set(this.begin + share * this.span, this.span);
  }

  showAll() {
    this.glideTo({begin: 0, end: this.length});
  }

  /**
   * Shows an interval with some room on both sides.
   * @param {Interval} interval
   */
  glideTo({begin, end}) {
    const from = {middle: this.begin + this.span / 2, span: this.span};
    const to = {
      middle: (begin + end) / 2,
      span: Math.min(Math.max((end - begin) * 1.2, SHORTEST), this.length),
    };
    const started = performance.now();
    const step = () => {
      const done = prefersStillness() ? 1 : Math.min((performance.now() - started) / GLIDE_MS, 1);
      const span = done === 1 ? to.span : from.span * (to.span / from.span) ** (done * (2 - done));
      // Moving in step with the zoom keeps the goal in sight.
      const moved =
        Math.abs(to.span / from.span - 1) > 0.01 ? (span - from.span) / (to.span - from.span) : done;
      this.#set(from.middle + (to.middle - from.middle) * moved - span / 2, span);
      if (done < 1) this.#glide = requestAnimationFrame(step);
    };
    step();
  }

  /** @param {Interval} interval */
  shows({begin, end}) {
    return end >= this.begin && begin <= this.end;
  }

  /**
   * Pans to an interval that is out of view.
   * @param {Interval} interval
   */
  reveal({begin, end}) {
    const margin = this.span / 50;
    if (this.shows({begin: begin + margin, end: end - margin})) return;
    this.#set(begin - Math.max(this.span - (end - begin), this.span / 5) / 2, this.span);
  }

  /** @param {Interval[]} marks */
  mark(marks, chosen = 0) {
    this.marks = marks;
    this.chosenMark = chosen;
    this.dispatchEvent(new Event('change'));
  }

  /**
   * @param {number} begin
   * @param {number} wanted The span.
   */
  #set(begin, wanted) {
    cancelAnimationFrame(this.#glide);
    const span = Math.min(wanted, this.length);
    this.begin = Math.max(0, Math.min(begin, this.length - span));
    this.end = this.begin + span;
    this.dispatchEvent(new Event('change'));
  }
}
