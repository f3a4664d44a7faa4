// The tables of kernels, calls and transfers, and those that only imported files have.

import {section} from '#page/dom.js';
import {bytes, count, rate, seconds} from '#page/format.js';
import {fieldTable, figureColumn, table, textColumn} from '#page/table.js';

/** @type {Record<string, string>} */
const DIRECTIONS = {'to-device': 'to the device', 'to-host': 'to the host'};

/**
 * @param {Figure} total
 * @param {Figure} number
 */
function each(total, number) {
  return total !== null && number ? total / number : null;
}

/**
 * Columns that no kernel has a value for are left out.
 * @param {Totals['kernels']} kernels
 */
function launchColumns(kernels) {
  /** @typedef {Totals['kernels'][0]} Kernel */
  return [
    textColumn('Global size', (/** @type {Kernel} */ kernel) => kernel.global_size?.join('×') ?? ''),
    textColumn('Local size', (/** @type {Kernel} */ kernel) => kernel.local_size?.join('×') ?? ''),
    textColumn('Options', (/** @type {Kernel} */ kernel) => kernel.build_options),
    figureColumn('Local memory', (/** @type {Kernel} */ kernel) => kernel.local_memory_bytes, bytes),
    figureColumn('Private memory', (/** @type {Kernel} */ kernel) => kernel.private_memory_bytes, bytes),
    figureColumn('Shortest', (/** @type {Kernel} */ kernel) => kernel.min_s, seconds),
    figureColumn('Median', (/** @type {Kernel} */ kernel) => kernel.median_s, seconds),
    figureColumn('Longest', (/** @type {Kernel} */ kernel) => kernel.max_s, seconds),
  ].filter((column) => kernels.some((kernel) => column.value(kernel)));
}

/** @param {Totals['kernels']} kernels */
function kernelTable(kernels) {
  const isSampled = kernels.some((kernel) => (kernel.timed_count ?? Infinity) < (kernel.count ?? 0));
  return section(
    'Kernels',
    isSampled && 'Launches that were not timed are estimated from those that were.',
    table('kernels', kernels, [
      textColumn('Kernel', (kernel) => kernel.name),
      figureColumn('Launches', (kernel) => kernel.count),
      ...(isSampled
        ? [figureColumn('Timed', (/** @type {Totals['kernels'][0]} */ kernel) => kernel.timed_count)]
        : []),
      ...(kernels.some((kernel) => kernel.median_s !== null)
        ? launchColumns(kernels)
        : [
            figureColumn(
              'Each',
              (/** @type {Totals['kernels'][0]} */ kernel) => each(kernel.device_s, kernel.count),
              seconds,
            ),
          ]),
      {...figureColumn('Device time', (kernel) => kernel.device_s, seconds), ranks: true},
    ]),
  );
}

/** @param {Totals['calls']} calls */
function callTable(calls) {
  /** @param {Totals['calls'][0]} call */
  const cpuText = (call) =>
    `${call.cpu_s !== null && (call.cpu_measured_count ?? 0) + (call.cpu_estimated_count ?? 0) !== call.count ? '≥\u00a0' : ''}${seconds(call.cpu_s)}`;
  return section(
    'Calls',
    'CPU time is measured only for calls that can block or allocate.',
    table('calls', calls, [
      textColumn('Function', (call) => call.name),
      figureColumn('Calls', (call) => call.count),
      figureColumn('Failed', (call) => call.failures || null, count),
      figureColumn('Each', (call) => each(call.wall_s, call.count), seconds),
      {...figureColumn('CPU time', (call) => call.cpu_s), text: cpuText},
      {...figureColumn('Wall time', (call) => call.wall_s, seconds), ranks: true},
    ]),
  );
}

/** @param {Totals['transfers']} transfers */
function transferTable(transfers) {
  // Mapping need not copy anything.
  const copies = (/** @type {Totals['transfers'][0]} */ {direction}) => direction in DIRECTIONS;
  return section(
    'Transfers',
    'The copies themselves, without their wait for earlier work.',
    table('transfers', transfers, [
      textColumn('Function', (transfer) => transfer.name),
      textColumn('Direction', (transfer) =>
        copies(transfer)
          ? `${DIRECTIONS[transfer.direction]}, ${transfer.pinned ? 'pinned' : 'pageable'}`
          : transfer.direction,
      ),
      textColumn('Place', (transfer) => transfer.where),
      figureColumn('Count', (transfer) => transfer.count),
      figureColumn('Size', (transfer) => transfer.bytes, bytes),
      figureColumn(
        'Rate',
        (transfer) => (copies(transfer) ? each(transfer.bytes, transfer.copy_s) : null),
        rate,
      ),
      {...figureColumn('Time', (transfer) => transfer.copy_s || null, seconds), ranks: true},
    ]),
  );
}

/** @param {Totals['ranges']} ranges */
function rangeTable(ranges) {
  return section(
    'Ranges',
    'The phases that the program named. Each includes those inside it, and the commands that it enqueued.',
    table('ranges', ranges, [
      textColumn('Range', (range) => range.name),
      figureColumn('Count', (range) => range.count),
      figureColumn('Launches', (range) => range.launch_count),
      figureColumn('Transferred', (range) => range.transfer_bytes, bytes),
      figureColumn('Allocated', (range) => range.allocated_bytes, bytes),
      figureColumn('Peak memory', (range) => range.peak_device_bytes, bytes),
      figureColumn('Waiting', (range) => range.waiting_s, seconds),
      figureColumn(
        'Device time',
        (range) => (range.launch_count + range.transfer_bytes > 0 ? range.device_s || null : range.device_s),
        seconds,
      ),
      {...figureColumn('Wall time', (range) => range.wall_s, seconds), ranks: true},
    ]),
  );
}

/** @param {Totals} totals */
export function totalTables({kernels, calls, transfers, ranges}) {
  return [
    ranges.length > 0 && rangeTable(ranges),
    kernels.length > 0 && kernelTable(kernels),
    calls.length > 0 && callTable(calls),
    transfers.length > 0 && transferTable(transfers),
  ];
}

/** @param {RunReport} report */
export function importedTables({imported}) {
  if (!imported) return [];
  /** @type {[string, Fields[], string][]} */
  const tables = [
    ['Filters', imported.filters, 'wall_s'],
    ['Tilings', imported.tilings, ''],
    ['Fallbacks', imported.fallbacks, ''],
    ['Transfers', imported.transfers, 'device_s'],
  ];
  return tables.map(
    ([title, rows, rankedBy]) =>
      rows.length > 0 && section(title, null, fieldTable(title.toLowerCase(), rows, rankedBy)),
  );
}
