// Stacks the tracks of all runs into rows, and makes their labels.

import {SPINNING} from '#page/activities.js';
import {el, fill} from '#page/dom.js';
import {Lane} from '#page/lane.js';

const STATE_HEIGHT = 18;
const LANE_HEIGHT = 26;
const LANE_GAP = 2;
const PADDING = 12;
const MIN_TRACK_HEIGHT = 42;
const HEADING_HEIGHT = 24;

/**
 * @typedef {object} Row
 * @property {Lane} lane
 * @property {number} top
 * @property {number} height
 * @property {TrackView} track
 * @property {number} trackNumber Within its run.
 * @property {boolean} showsStates
 * @property {TrackView[]} tracks Those of its run.
 */

/** @typedef {{row: Row, index: number}} Hit A block. */

export class Rows {
  /** @type {Row[]} */
  all = [];
  /** @type {{top: number, height: number, isHeading: boolean}[]} */
  bands = [];
  /** @type {number[]} By run. */
  runTops = [];
  labels = el('div', 'labels');
  height = 0;

  /** Threads that make no calls and do not spin. */
  backgroundThreads = 0;

  /**
   * @param {Run[]} runs
   * @param {boolean} withBackgroundThreads
   */
  layOut(runs, withBackgroundThreads) {
    Object.assign(this, {all: [], bands: [], runTops: [], height: 0, backgroundThreads: 0});
    fill(this.labels);
    for (const {view, report} of runs) {
      this.runTops.push(this.height);
      const hasSeveralProcesses = new Set(view.tracks.map((track) => track.process)).size > 1;
      view.tracks.forEach((track, number) => {
        if ((runs.length > 1 || hasSeveralProcesses) && track.process !== view.tracks[number - 1]?.process) {
          const names = [runs.length > 1 && view.label, hasSeveralProcesses ? track.process : report.host];
          this.#addBand(HEADING_HEIGHT, true, el('strong', {}, names.filter(Boolean).join(' · ')));
        }
        const isBackground =
          track.lanes.length === 0 && !new Lane(track.states, view).activities.has(SPINNING);
        if (isBackground) ++this.backgroundThreads;
        if (!isBackground || withBackgroundThreads) this.#addTrack(view, track, number);
      });
    }
  }

  /**
   * The row at `y`, or else one within `slack`.
   * @param {number} y
   * @param {number} slack
   */
  at(y, slack) {
    const within = (/** @type {number} */ margin) =>
      this.all.find((row) => y >= row.top - margin && y <= row.top + row.height + margin);
    return within(1) ?? within(slack);
  }

  /**
   * The call or the frame that lasts for exactly this interval.
   * @param {TrackView[]} tracks
   * @param {Interval} interval
   */
  blockOver(tracks, {begin, end}) {
    return this.all
      .filter((row) => row.tracks === tracks && !row.showsStates)
      .map((row) => ({row, index: row.lane.indexBeginningAt(begin)}))
      .find(({row, index}) => row.lane.begins[index] === begin && row.lane.ends[index] === end);
  }

  /**
   * A command's enqueue, or a call's commands. Where those are aggregated, it is the block that holds them.
   * @param {Hit} hit
   * @returns {Hit[]}
   */
  linkedTo({row, index}) {
    const {begin, lead, otherTrack} = row.lane.slice(index);
    if (otherTrack < 0) return [];
    const isCommand = row.track.kind === 'queue';
    const rows = this.all.filter((other) => other.tracks === row.tracks && !other.showsStates);
    const commands = rows
      .filter((other) => !isCommand && other.track.kind === 'queue')
      .flatMap((queue) =>
        queue.lane.indexesEnqueuedAt(row.trackNumber, begin).map((command) => ({row: queue, index: command})),
      );
    if (commands.length > 0) return commands;
    return rows
      .filter((other) => other.trackNumber === otherTrack)
      .map((other) => ({
        row: other,
        index: other.lane.indexBeginningAt(isCommand ? begin - lead : begin + lead),
      }))
      .filter((hit) => hit.index >= 0)
      .sort((one, other) => one.row.lane.count(one.index) - other.row.lane.count(other.index))
      .slice(0, 1);
  }

  /**
   * @param {RunView} view
   * @param {TrackView} track
   * @param {number} trackNumber
   */
  #addTrack(view, track, trackNumber) {
    const lanes = [track.states, ...track.lanes.map(({slices}) => slices)]
      .filter((slices) => slices.length > 0)
      .map((slices) => ({slices, height: slices === track.states ? STATE_HEIGHT : LANE_HEIGHT}));
    const filled = lanes.reduce((sum, {height}) => sum + height + LANE_GAP, -LANE_GAP);
    const bandHeight = Math.max(filled + 2 * PADDING, MIN_TRACK_HEIGHT);
    let top = this.height + (bandHeight - filled) / 2;
    for (const {slices, height} of lanes) {
      const showsStates = slices === track.states;
      const row = {
        lane: new Lane(slices, view),
        top,
        height,
        track,
        trackNumber,
        showsStates,
        tracks: view.tracks,
      };
      this.all.push(row);
      top += height + LANE_GAP;
    }
    this.#addBand(bandHeight, false, el('span', {}, track.name), el('small', {}, track.detail));
  }

  /**
   * @param {number} height
   * @param {boolean} isHeading
   * @param {HTMLElement[]} texts
   */
  #addBand(height, isHeading, ...texts) {
    const title = texts.map((text) => text.textContent).join('\n');
    this.labels.append(
      el('div', {class: isHeading ? 'label group' : 'label', style: `height: ${height}px`, title}, ...texts),
    );
    this.bands.push({top: this.height, height, isHeading});
    this.height += height;
  }
}
