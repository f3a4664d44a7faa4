// A row of slices that do not overlap, kept as the integers that report/page/run_view.cpp wrote.

const Column = {
  gap: 0,
  length: 1,
  activity: 2,
  name: 3,
  count: 4,
  percent: 5,
  note: 6,
  place: 7,
  otherTrack: 8,
  lead: 9,
  enqueuer: 10,
  timing: 11,
  frame: 12,
};
const TIMINGS = /** @type {const} */ (['measured', 'estimated', 'unknown']);
const COLUMNS = Object.keys(Column).length;

/**
 * A binary search for the first index below `size` that passes. All later indexes must pass too.
 * @param {number} size
 * @param {(index: number) => boolean} passes
 */
export function firstWhere(size, passes) {
  let low = 0;
  for (let high = size; low < high;) {
    const middle = (low + high) >> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @typedef {ReturnType<Lane['slice']>} Slice */

export class Lane {
  #rows;
  #texts;
  #namePrefixes;

  /**
   * @param {number[]} rows
   * @param {RunView} run
   */
  constructor(rows, run) {
    this.#rows = rows;
    this.#texts = run.texts;
    this.#namePrefixes = run.namePrefixes;
    this.size = rows.length / COLUMNS;
    this.begins = new Float64Array(this.size);
    this.ends = new Float64Array(this.size);
    /** @type {Set<number>} */
    this.activities = new Set();
    for (let index = 0, time = run.offset; index < this.size; ++index) {
      this.begins[index] = time += rows[index * COLUMNS + Column.gap];
      this.ends[index] = time += rows[index * COLUMNS + Column.length];
      this.activities.add(this.activity(index));
    }
  }

  /** @param {number} index */
  activity(index) {
    return this.#rows[index * COLUMNS + Column.activity];
  }

  /** @param {number} index */
  count(index) {
    return this.#rows[index * COLUMNS + Column.count];
  }

  /** @param {number} index */
  slice(index) {
    const row = this.#rows.slice(index * COLUMNS, (index + 1) * COLUMNS);
    return {
      begin: this.begins[index],
      end: this.ends[index],
      name: this.#texts[row[Column.name]],
      count: this.count(index),
      share: row[Column.percent] / 100, // Of a core for a state, and of its time that a group fills.
      note: this.#texts[row[Column.note]],
      place: this.#texts[row[Column.place]],
      otherTrack: row[Column.otherTrack], // A command's thread, or the queue of a call's first command; or -1.
      lead: row[Column.lead], // From the enqueue to the start of that command.
      enqueuer: this.#texts[row[Column.enqueuer]], // The name of a command's call.
      timing: TIMINGS[row[Column.timing]],
      frame: row[Column.frame], // The number of a frame, or of a group's last one; otherwise 0.
    };
  }

  /**
   * Drops the prefix that an API's functions share, if a capital letter follows it.
   * @param {string} name
   */
  withoutPrefix(name) {
    const prefix = this.#namePrefixes.find(
      (each) => name.startsWith(each) && /[A-Z]/.test(name.charAt(each.length)),
    );
    return name.slice(prefix?.length ?? 0);
  }

  /** @param {number} time */
  firstEndingAfter(time) {
    return firstWhere(this.size, (index) => this.ends[index] >= time);
  }

  /**
   * The slice at `time`, or else the nearest within `slack`; -1 if there is none.
   * @param {number} time
   * @param {number} slack
   */
  indexAt(time, slack) {
    const next = this.firstEndingAfter(time);
    const toNext = next < this.size ? this.begins[next] - time : Infinity;
    const toPrevious = next > 0 ? time - this.ends[next - 1] : Infinity;
    if (Math.min(toNext, toPrevious) > slack) return -1;
    return toNext <= toPrevious ? next : next - 1;
  }

  /**
   * The slice that begins at `time`, or else the group that holds that time; -1 if there is none.
   * @param {number} time
   */
  indexBeginningAt(time) {
    const next = firstWhere(this.size, (index) => this.begins[index] >= time);
    if (this.begins[next] === time) return next;
    return next > 0 && this.count(next - 1) > 1 && this.ends[next - 1] >= time ? next - 1 : -1;
  }

  /**
   * The commands in this lane that a track enqueued at `time`. One call can enqueue many.
   * @param {number} track
   * @param {number} time
   */
  indexesEnqueuedAt(track, time) {
    const indexes = [];
    for (let index = this.firstEndingAfter(time); index < this.size; ++index) {
      const row = index * COLUMNS;
      if (
        this.#rows[row + Column.otherTrack] === track &&
        this.begins[index] - this.#rows[row + Column.lead] === time
      ) {
        indexes.push(index);
      }
    }
    return indexes;
  }
}
