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
 * @property {Row[]} callRows Its run's rows of calls, by track.
 */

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
      /** @type {Row[]} */
      const callRows = [];
      view.tracks.forEach((track, number) => {
        if ((runs.length > 1 || hasSeveralProcesses) && track.process !== view.tracks[number - 1]?.process) {
          const names = [runs.length > 1 && view.label, hasSeveralProcesses ? track.process : report.host];
          this.#addBand(HEADING_HEIGHT, true, el('strong', {}, names.filter(Boolean).join(' · ')));
        }
        const isBackground =
          track.lanes.length === 0 && !new Lane(track.states, view).activities.has(SPINNING);
        if (isBackground) ++this.backgroundThreads;
        if (!isBackground || withBackgroundThreads) this.#addTrack(view, track, number, callRows);
      });
    }
  }

  /** @param {number} y */
  at(y) {
    return this.all.find((row) => y >= row.top - 1 && y <= row.top + row.height);
  }

  /**
   * @param {RunView} view
   * @param {TrackView} track
   * @param {number} trackNumber
   * @param {Row[]} callRows
   */
  #addTrack(view, track, trackNumber, callRows) {
    const lanes = [track.states, ...track.lanes.map(({slices}) => slices)]
      .filter((slices) => slices.length > 0)
      .map((slices) => ({slices, height: slices === track.states ? STATE_HEIGHT : LANE_HEIGHT}));
    const filled = lanes.reduce((sum, {height}) => sum + height + LANE_GAP, -LANE_GAP);
    const bandHeight = Math.max(filled + 2 * PADDING, MIN_TRACK_HEIGHT);
    let top = this.height + (bandHeight - filled) / 2;
    for (const {slices, height} of lanes) {
      const showsStates = slices === track.states;
      const row = {lane: new Lane(slices, view), top, height, track, trackNumber, showsStates, callRows};
      this.all.push(row);
      if (track.kind === 'thread' && !showsStates) callRows[trackNumber] ??= row;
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
