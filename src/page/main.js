// Puts the page together.

import {channelSection} from '#page/channels.js';
import {el, fill, scrollTo, visible} from '#page/dom.js';
import {findingSection} from '#page/findings.js';
import {frameSection} from '#page/frames.js';
import {peakSection} from '#page/memory.js';
import {
  aboutSection,
  alerts,
  breakdownSection,
  heading,
  importNotes,
  programNames,
  runSection,
  verdictPanel,
} from '#page/overview.js';
import {importedTables, totalTables} from '#page/tables.js';
import {followSystemTheme, themeButton} from '#page/theme.js';
import {tileSection} from '#page/tiles.js';
import {Timeline} from '#page/timeline.js';

/** @type {PageData} */
const data = JSON.parse(document.getElementById('data')?.textContent ?? '');
const {report} = data;
const runs = ('runs' in report ? report.runs : [report]).map((each, index) => ({
  report: each,
  view: data.runs[index],
}));

followSystemTheme();
const timeline = new Timeline(runs);
const links = el('div', 'links');
const chooser = el(
  'select',
  {'aria-label': 'The run whose details are shown'},
  ...runs.map(({view}) => el('option', {}, view.label)),
);
// The sections that show one run at a time.
const slots = {graph: el('div'), details: el('div'), about: el('div')};

/** @param {number} number */
function showRun(number) {
  const run = runs[number];
  chooser.selectedIndex = number;
  timeline.showMemoryOf(number);
  fill(slots.graph, ...importNotes(run.report), channelSection(run.report));
  fill(
    slots.details,
    frameSection(run, (moment, name, text) => timeline.focusOn(number, [moment], name, text)),
    tileSection(run.report.findings),
    breakdownSection(run.report),
    peakSection(run.report),
    ...importedTables(run.report),
  );
  fill(slots.about, aboutSection(run.report));
  if (runs.length > 1) {
    for (const title of Object.values(slots).flatMap((slot) => [...slot.querySelectorAll('h2')])) {
      title.after(el('code', {}, run.view.label));
    }
  }
  fill(
    links,
    ...[...document.querySelectorAll('section')].map((section) =>
      el('a', {href: `#${section.id}`}, section.querySelector('h2')?.textContent),
    ),
  );
}

/**
 * @param {Finding} finding
 * @param {FindingView} view
 */
function wayToEvidence(finding, view) {
  const isOnGraph = finding.id.startsWith('channel-');
  if (!isOnGraph && runs[view.run].view.tracks.length === 0) return null;
  const moments = view.moments.flatMap((begin, index) =>
    index % 2 === 0 ? [{begin, end: view.moments[index + 1]}] : [],
  );
  return () => {
    if (chooser.selectedIndex !== view.run) showRun(view.run);
    if (isOnGraph) scrollTo(slots.graph);
    else timeline.focusOn(view.run, moments, finding.id, `${finding.title}.`, view.hasMoreMoments);
  };
}

/** @param {number} number */
function goToRun(number) {
  const {label, length} = runs[number].view;
  showRun(number);
  timeline.focusOn(number, [{begin: 0, end: length}], label, `on ${runs[number].report.host}`);
}

document.title = visible(`${programNames(runs)} · Backstall`);
chooser.addEventListener('change', () => showRun(chooser.selectedIndex));
document.body.append(
  el(
    'nav',
    {},
    el('div', {}, el('strong', 'brand', 'Backstall'), links, runs.length > 1 && chooser, themeButton()),
  ),
  el(
    'main',
    {},
    heading(report, runs),
    verdictPanel(report, runs),
    ...alerts(data, runs),
    findingSection(data, wayToEvidence),
    'runs' in report && runSection(runs, report.slowest_run, data.slowest, goToRun),
    slots.graph,
    !timeline.isEmpty && timeline.element,
    slots.details,
    ...totalTables(report),
    slots.about,
  ),
);
showRun('runs' in report ? report.slowest_run : 0);
