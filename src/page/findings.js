// The findings, as cards.

import {button, el, facts, prose, section} from '#page/dom.js';
import {bytes, fieldName, fieldText, seconds} from '#page/format.js';

const MAX_EVIDENCE_ROWS = 8;

/** @param {Finding} finding */
function savings({saves}) {
  const figures = [
    [(saves.wall_s ?? 0) >= 0.001 && seconds(saves.wall_s), 'wall time'],
    [(saves.cpu_s ?? 0) >= 0.001 && seconds(saves.cpu_s), 'CPU'],
    [(saves.bytes ?? 0) > 0 && bytes(saves.bytes), 'device memory'],
  ].filter(([figure]) => figure);
  if (figures.length === 0) return null;
  return el(
    'p',
    'saving',
    el('span', {}, 'saves '),
    ...figures.map(([figure, what]) => el('span', {}, el('strong', {}, figure), ` ${what} `)),
  );
}

/** @param {Fields[]} rows */
function evidenceTable(rows) {
  const keys = Object.keys(rows[0]);
  return el(
    'div',
    'wide',
    el(
      'table',
      {},
      el('tr', {}, ...keys.map((key) => el('th', {}, fieldName(key)))),
      ...rows
        .slice(0, MAX_EVIDENCE_ROWS)
        .map((row) => el('tr', {}, ...keys.map((key) => el('td', {}, fieldText(key, row[key]))))),
    ),
    rows.length > MAX_EVIDENCE_ROWS && el('small', {}, `and ${rows.length - MAX_EVIDENCE_ROWS} more`),
  );
}

/**
 * @param {Finding} finding
 * @param {string} quotation Which the card shows already.
 */
function evidence(finding, quotation) {
  const entries = Object.entries(finding.evidence).filter(
    ([key, value]) => key !== 'tile_rectangles' && value !== quotation,
  );
  return el(
    'details',
    {},
    el('summary', {}, 'Figures and callers'),
    facts(
      entries.map(([key, value]) => [
        fieldName(key),
        !Array.isArray(value) && value !== null && fieldText(key, value),
      ]),
    ),
    ...entries.map(([, value]) => Array.isArray(value) && value.length > 0 && evidenceTable(value)),
    ...finding.call_sites.map(({site, callers, through}) =>
      el(
        'pre',
        {},
        [site, ...callers].join('\n  ← '),
        through.length > 0 && `\n  through ${[...through].reverse().join(' → ')}`,
      ),
    ),
  );
}

/**
 * @param {Finding} finding
 * @param {FindingView} view
 * @param {number} rank
 * @param {(() => void) | null} show
 */
function card(finding, view, rank, show) {
  const [place] = finding.call_sites;
  const path = place ? [place.site, ...place.callers.slice(0, 1)].join(' ← ') : '';
  const element = el(
    'article',
    {class: `panel card${view.isFailure ? ' failure' : ''}${show ? ' linked' : ''}`, 'data-id': finding.id},
    el(
      'header',
      {},
      el('span', 'rank', view.isFailure ? '!' : String(rank + 1)),
      el('code', {}, finding.id),
      el('small', {}, view.runs),
      show && button('Show ›', show, `Show the evidence for ${finding.id}`),
    ),
    savings(finding),
    el('h3', {}, `${finding.title}.`),
    view.quotation ? el('pre', 'quotation', view.quotation) : null,
    place && el('p', {class: 'place', title: path}, path),
    finding.range !== null && el('p', 'place', `in the range “${finding.range}”`),
    el('p', 'advice', ...prose(finding.advice)),
    view.command ? el('p', 'fix', 'With no change: ', el('code', {}, view.command)) : null,
    evidence(finding, view.quotation),
  );
  element.addEventListener('click', ({target}) => {
    // People also click to select a text, or to open the figures.
    if (
      target instanceof Element &&
      !target.closest('details, button') &&
      getSelection()?.isCollapsed !== false
    )
      show?.();
  });
  return element;
}

/**
 * @param {PageData} data
 * @param {(finding: Finding, view: FindingView) => (() => void) | null} wayTo Its evidence.
 */
export function findingSection({report, findings: views, coverage}, wayTo) {
  const limits = coverage !== '' && el('p', 'faint', ...prose(coverage));
  if (views.length === 0) return section('Findings', null, el('p', 'panel clean', 'No findings.'), limits);
  return section(
    'Findings',
    'The largest saving comes first, and none is counted twice. Click one to see its evidence.',
    el(
      'div',
      'cards',
      ...report.findings.map((finding, rank) =>
        card(finding, views[rank], rank, wayTo(finding, views[rank])),
      ),
    ),
    limits,
  );
}
