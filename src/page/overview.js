// What a run was, and its totals.

import {el, facts, meter, prose, section} from '#page/dom.js';
import {bytes, commandLine, counted, percent, seconds} from '#page/format.js';
import {figureColumn, table, textColumn} from '#page/table.js';

/** @type {Record<string, string>} */
const PART_NAMES = {
  waiting_s: 'waiting',
  transferring_s: 'copying',
  compiling_s: 'compiling',
  executing_s: 'kernels run inside calls',
  swapping_s: 'swapping',
  setting_up_s: 'set-up',
  allocating_s: 'allocating',
  launching_s: 'launching',
  querying_s: 'queries',
  other_calls_s: 'other calls',
  program_s: 'the program itself',
  driver_threads_s: 'driver threads',
  backstall_s: 'Backstall',
  unrecorded_s: 'not recorded',
  kernels_s: 'kernels',
  transfers_s: 'transfers',
  other_s: 'other commands',
};

/** @param {string[]} texts */
function distinct(texts) {
  return [...new Set(texts)].filter(Boolean);
}

/** @param {Run[]} runs */
export function programNames(runs) {
  return distinct(runs.map(({view}) => view.program)).join(' and ');
}

/**
 * @param {Totals} totals
 * @param {Run[]} runs
 */
export function heading(
  {
    wall_s: wall,
    cpu_s: cpu,
    device_busy_s: busy,
    peak_device_bytes: peak,
    reachable_peak_bytes: reachable,
    calls,
  },
  runs,
) {
  const devices = distinct(
    runs.flatMap(({report}) => [
      ...report.devices.map(({name}) => name),
      ...(report.imported?.devices ?? []),
    ]),
  );
  const callCount = calls.reduce((sum, call) => sum + (call.count ?? 0), 0);
  const several = runs.length > 1;
  const about = [
    distinct(runs.map(({report}) => report.imported?.title ?? '')).join(' and '),
    devices.length > 0 && `on ${devices.join(' and ')}`,
    several &&
      `${counted(runs.length, 'run')} on ${counted(distinct(runs.map(({report}) => report.host)).length, 'host')}`,
    callCount > 0 && counted(callCount, 'call'),
  ];
  /** @type {[string, Figure, (value: Figure) => string, string | false][]} */
  const figures = [
    ['Wall time', wall, seconds, several && 'the longest run'],
    ['CPU time', cpu, seconds, !!wall && `${percent((cpu ?? 0) / wall)} of a core`],
    [
      'Device busy',
      busy,
      seconds,
      several ? 'all runs together' : !!wall && `${percent((busy ?? 0) / wall)} of the run`,
    ],
    [
      'Peak device memory',
      peak,
      bytes,
      reachable !== null && reachable < (peak ?? 0) && `${bytes(reachable)} reachable`,
    ],
  ];
  return el(
    'header',
    'overview',
    el('div', {}, el('h1', {}, programNames(runs)), el('p', 'faint', about.filter(Boolean).join(' · '))),
    el(
      'div',
      'totals',
      ...figures.map(
        ([name, value, format, remark]) =>
          value !== null &&
          el('div', {}, el('small', {}, name), el('strong', {}, format(value)), el('small', {}, remark)),
      ),
    ),
  );
}

/**
 * @param {PageData['report']} report
 * @param {Run[]} runs
 */
export function verdictPanel(report, runs) {
  const whose = 'runs' in report && `For ${runs[report.slowest_run].view.label}, the slowest: `;
  return el('p', 'panel verdict', el('strong', {}, 'Verdict '), whose, report.verdict.text);
}

/**
 * What the reader must know before trusting the rest.
 * @param {PageData} data
 * @param {Run[]} runs
 */
export function alerts(data, runs) {
  const texts = runs.flatMap(({report, view}) =>
    [
      ...(view.ending ? [`The program failed: ${view.ending}.`] : []),
      ...report.warnings,
      ...report.unfinished_calls
        .slice(0, 4)
        .map(
          ({name, tid, start_s: start, where}) =>
            `${name} had not returned: thread ${tid} entered it at ${seconds(start)}${where ? `, from ${where}` : ''}.`,
        ),
      ...(report.calls.length === 0 && !report.imported
        ? report.notes
        : report.notes.slice(0, report.part ? 1 : 0)),
    ].map((text) => (runs.length > 1 ? `${view.label}: ${text}` : text)),
  );
  return [...(runs.length > 1 ? data.report.warnings : []), ...texts, ...data.reductions].map((text) =>
    el('p', 'alert', ...prose(text)),
  );
}

/**
 * What another tool's file lacks or leaves to estimates qualifies its findings, so it stands right below them.
 * @param {RunReport} report
 */
export function importNotes({imported, notes}) {
  return imported ? notes.map((note) => el('p', 'reduction', ...prose(note))) : [];
}

/**
 * @param {Run[]} runs
 * @param {number} slowest
 * @param {string} verdict
 * @param {(run: number) => void} choose
 */
export function runSection(runs, slowest, verdict, choose) {
  return section(
    'Runs',
    `Slowest: ${verdict}`,
    table(
      'runs',
      runs,
      [
        {...textColumn('Run', (run) => run.view.label), value: (run) => runs.indexOf(run)},
        textColumn('Host', (run) => run.report.host),
        textColumn('Remark', (run) =>
          [run === runs[slowest] && '▲ slowest', run.view.ending].filter(Boolean).join(', '),
        ),
        figureColumn('Findings', (run) => run.report.findings.length),
        figureColumn('Peak memory', (run) => run.report.peak_device_bytes, bytes),
        figureColumn('CPU time', (run) => run.report.cpu_s, seconds),
        figureColumn('Device busy', (run) => run.report.device_busy_s, seconds),
        figureColumn('Wall time', (run) => run.report.wall_s, seconds),
        {...figureColumn('In calls or on the device', (run) => run.report.gpu_s, seconds), ranks: true},
      ],
      (run) => choose(runs.indexOf(run)),
    ),
  );
}

/** @param {RunReport} report */
export function breakdownSection(report) {
  if (report.imported || report.calls.length === 0) return null;
  /** @type {[string, Figure, Record<string, Figure>][]} */
  const wholes = [
    ['Wall time', report.wall_s, report.wall_parts],
    ['CPU time', report.cpu_s, report.cpu_parts],
    ['Device busy', report.device_busy_s, report.device_parts],
  ];
  return section(
    'Breakdown',
    'Where the time went.',
    el(
      'div',
      'cards',
      ...wholes.map(
        ([name, total, parts]) =>
          total !== null &&
          el(
            'div',
            'panel parts',
            el('h3', {}, name, el('span', {}, seconds(total))),
            ...Object.entries(parts)
              .filter(([, time]) => time)
              .sort(([, one], [, other]) => Number(other) - Number(one))
              .map(([key, time]) =>
                el(
                  'div',
                  'part',
                  el('span', {}, PART_NAMES[key] ?? key),
                  meter(Number(time) / total),
                  el('span', 'figure', seconds(time)),
                ),
              ),
          ),
      ),
    ),
  );
}

/** @param {RunReport} report */
export function aboutSection({command, file, host, devices, fixes, notes, imported}) {
  const list = (/** @type {string[]} */ texts) =>
    texts.length > 0 && el('div', {}, ...texts.map((text) => el('div', {}, ...prose(text))));
  return section(
    'About',
    null,
    el(
      'div',
      'panel about',
      facts([
        ['Command', command.length > 0 && el('code', 'command', commandLine(command))],
        ['File', file],
        ['Host', host],
        [
          'Devices',
          list(
            distinct(
              devices.map((device) => `${device.name} (${device.platform}, driver ${device.driver_version})`),
            ),
          ),
        ],
        [
          'Fixes',
          list(
            fixes.map(
              ({name, acted, stood_aside_because: reason}) =>
                `${name}: ${acted > 0 ? `acted ${counted(acted, 'time')}` : `stood aside, as ${reason ?? 'it met no call of its kind'}`}`,
            ),
          ),
        ],
        ['Notes', !imported && list(notes)],
      ]),
    ),
  );
}
