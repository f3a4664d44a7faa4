// The timeline's section: its tools, its rows, and the memory chart on the same axis.

import {activityLegend} from '#page/activities.js';
import {timeAxis} from '#page/axis.js';
import {button, el, fill, scrollTo, section} from '#page/dom.js';
import {count, counted, nanos} from '#page/format.js';
import {GESTURE_HELP, steerByKeys, steerByPointer} from '#page/gestures.js';
import {memoryChart} from '#page/memory.js';
import {BlockSelection} from '#page/selection.js';
import {detailsPanel} from '#page/timeline-details.js';
import {TimelinePlot} from '#page/timeline-plot.js';
import {Rows} from '#page/timeline-rows.js';
import {Viewport} from '#page/viewport.js';

// Zooming to a finding shows at least this many nanoseconds, as a short call tells little without its neighbours.
const MIN_CONTEXT = 400e3;
const ROW_MARGIN = 12;

export class Timeline {
  #runs;
  #rows = new Rows();
  #viewport;
  #selection;
  #caption = el('div', {class: 'caption', 'aria-live': 'polite'});
  #scroller = el('div', 'strip rows');
  #memory = el('div');
  #panel = el('div', {
    class: 'panel timeline',
    tabindex: 0,
    role: 'group',
    'aria-label': `Timeline. ${GESTURE_HELP}`,
  });

  /** @param {Run[]} runs */
  constructor(runs) {
    this.#runs = runs;
    const viewport = new Viewport(Math.max(...runs.map(({view}) => view.offset + view.length)));
    this.#viewport = viewport;
    this.#selection = new BlockSelection(this.#rows, viewport);
    this.#selection.addEventListener('step', () => this.#scrollToSelection());
    const plot = new TimelinePlot(this.#rows, viewport, this.#scroller, this.#selection).surface.canvas;
    const axis = timeAxis(viewport).canvas;
    steerByPointer(axis, viewport);
    steerByKeys(this.#panel, viewport, this.#selection);
    this.#layOut(false);

    // A scroll bar beside the rows must not shift them against the axis.
    new ResizeObserver(() => {
      this.#panel.style.setProperty(
        '--scroll-bar',
        `${this.#scroller.offsetWidth - this.#scroller.clientWidth}px`,
      );
    }).observe(this.#scroller);

    const range = el('small', 'range');
    const showRange = () => {
      fill(
        range,
        viewport.showsAll
          ? `All ${nanos(viewport.length)}`
          : `${nanos(viewport.span)} of ${nanos(viewport.length)}`,
      );
      Object.assign(range.dataset, {begin: viewport.begin, end: viewport.end});
    };
    viewport.addEventListener('change', showRange);
    showRange();

    const zoom = (/** @type {number} */ factor) =>
      viewport.zoom(factor, viewport.xOf(this.#selection.time, 1));
    const legend = activityLegend(new Set(this.#rows.all.flatMap(({lane}) => [...lane.activities])));
    const hasQueues = this.#rows.all.some(({track}) => track.kind === 'queue');
    const reductions = new Set(runs.flatMap(({view}) => view.reductions));
    this.element = section(
      'Timeline',
      GESTURE_HELP,
      fill(
        this.#panel,
        el(
          'div',
          'tools',
          el(
            'div',
            'legend',
            ...legend,
            hasQueues && el('span', 'key', el('b', {}, '↘'), 'enqueue to start'),
          ),
          this.#backgroundThreadSwitch(),
          el(
            'div',
            'actions',
            button('−', () => zoom(2), 'Zoom out'),
            button('+', () => zoom(0.5), 'Zoom in'),
            button('Show all', () => viewport.showAll()),
          ),
        ),
        this.#caption,
        el('div', 'strip axis', el('div', 'label', range), axis),
        fill(this.#scroller, this.#rows.labels, plot),
        detailsPanel(this.#selection, this.#panel),
        this.#memory,
      ),
      ...[...reductions].map((text) => el('p', 'reduction', text)),
    );
  }

  /** @param {boolean} withBackgroundThreads */
  #layOut(withBackgroundThreads) {
    this.#selection.set(null);
    this.#rows.layOut(this.#runs, withBackgroundThreads);
    this.#scroller.style.setProperty('--rows-height', `${this.#rows.height}px`);
    this.#viewport.dispatchEvent(new Event('change'));
  }

  #backgroundThreadSwitch() {
    const box = el('input', {type: 'checkbox'});
    box.addEventListener('change', () => this.#layOut(box.checked));
    const {backgroundThreads} = this.#rows;
    return (
      backgroundThreads > 0 &&
      el('label', 'key', box, `${counted(backgroundThreads, 'thread')} without calls`)
    );
  }

  get isEmpty() {
    return this.#rows.all.length === 0;
  }

  /** @param {number} run */
  showMemoryOf(run) {
    fill(this.#memory, memoryChart(this.#runs[run], this.#viewport, this.#runs.length > 1));
  }

  /**
   * Marks some moments of a run, and zooms to the first of them.
   * @param {number} run
   * @param {Interval[]} moments
   * @param {string} name
   * @param {string} text
   * @param {boolean} hasMore Whether there are cases beyond these moments.
   */
  focusOn(run, moments, name, text, hasMore = false) {
    const {offset, tracks} = this.#runs[run].view;
    const marks = moments.map(({begin, end}) => ({begin: begin + offset, end: end + offset}));
    const step = (/** @type {number} */ by) =>
      choose((this.#viewport.chosenMark + by + marks.length) % marks.length);
    const next = button('', () => step(1));
    const choose = (/** @type {number} */ chosen) => {
      fill(next, `Case ${count(chosen + 1)} of ${count(marks.length)} ›`);
      this.#viewport.mark(marks, chosen);
      const {begin, end} = marks[chosen];
      const margin = Math.max(MIN_CONTEXT - (end - begin), 0) / 2;
      this.#viewport.glideTo({begin: begin - margin, end: end + margin});
      this.#selection.set(this.#rows.blockOver(tracks, marks[chosen]) ?? null);
      this.#scrollToSelection();
    };
    const clear = () => {
      this.#panel.focus({preventScroll: true});
      fill(this.#caption);
      this.#selection.set(null);
      this.#viewport.mark([]);
      this.#viewport.showAll();
    };
    fill(
      this.#caption,
      el('code', {}, name),
      el('span', {}, text, hasMore && ` Only ${count(marks.length)} of its cases are marked.`),
      marks.length > 1 && button('‹', () => step(-1), 'Previous case'),
      marks.length > 1 && next,
      button('×', clear, 'Clear the marks'),
    );
    this.#scroller.scrollTop = this.#rows.runTops[run];
    choose(0);
    this.#panel.focus({preventScroll: true});
    scrollTo(this.element);
  }

  #scrollToSelection() {
    const row = this.#selection.hit?.row;
    if (!row) return;
    const {scrollTop, clientHeight} = this.#scroller;
    const lowest = row.top + row.height + ROW_MARGIN - clientHeight;
    this.#scroller.scrollTop = Math.min(Math.max(scrollTop, lowest), row.top - ROW_MARGIN);
  }
}
