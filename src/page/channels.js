// The graph of an FPGA design's stages and channels, and its tables.

import {el, section, svg} from '#page/dom.js';
import {percent, rate, seconds} from '#page/format.js';
import {layOut} from '#page/graph-layout.js';
import {fieldTable, figureColumn, table, textColumn} from '#page/table.js';

/** @import {Slot} from '#page/graph-layout.js' */

const PITCH = 146;
const ROW_PITCH = 74;
const STAGE = {width: 128, height: 58};
const CHANNEL = {width: 108, height: 42};
const LANE_PITCH = 12;
const MAX_BOXES = 600;

/** @type {Record<Channel['state'], {words: string, cells: boolean[]}>} */
const STATES = {
  flowing: {words: 'flowing', cells: []},
  full: {words: 'FULL', cells: [true, true, true]},
  empty: {words: 'EMPTY', cells: [false, false, false]},
  'full-and-empty': {words: 'BY TURNS', cells: [true, false]},
};

/**
 * @param {string} text
 * @param {number} most
 */
function shortened(text, most) {
  return text.length <= most ? text : `${text.slice(0, most - 7)}…${text.slice(-6)}`;
}

/**
 * @param {{width: number, height: number}} size
 * @param {number} rounding
 */
function frame({width, height}, rounding) {
  return svg('rect', {x: -width / 2, y: -height / 2, width, height, rx: rounding});
}

/**
 * @param {Stage} stage
 * @param {string} transform
 */
function stageBox({name, where, autorun, busy_share: busy, at_fault: atFault}, transform) {
  const remark = [busy !== null && `${percent(busy)} busy`, autorun && 'autorun'].filter(Boolean).join(', ');
  const lines = [
    [shortened(name, 17), 'name'],
    [remark, 'remark'],
    [atFault ? '▲ holds up the rest' : '', 'verdict'],
  ].filter(([text]) => text);
  return svg(
    'g',
    {class: atFault ? 'stage at-fault' : 'stage', transform},
    svg('title', {}, where ? `${name}\n${where}` : name),
    frame(STAGE, 6),
    ...lines.map(([text, role], index) =>
      svg('text', {class: role, y: 15 * (index - (lines.length - 1) / 2)}, text),
    ),
  );
}

/**
 * @param {Channel} channel
 * @param {string} transform
 */
function channelBox({name, state, items_differ: itemsDiffer}, transform) {
  const {words, cells} = STATES[state];
  const left = -(cells.length * 10 + words.length * 7) / 2;
  return svg(
    'g',
    {class: `channel ${state}`, transform},
    svg(
      'title',
      {},
      `${name}: ${state.replaceAll('-', ' ')}${itemsDiffer ? '; its ends moved different numbers of items' : ''}`,
    ),
    frame(CHANNEL, CHANNEL.height / 2),
    svg('text', {y: -8}, shortened(name, 14), itemsDiffer && ' ≠'),
    ...cells.map((isFull, index) =>
      svg('rect', {class: isFull ? 'cell filled' : 'cell', x: left + index * 10, y: 4, width: 7, height: 9}),
    ),
    svg('text', {class: 'state', x: cells.length * 6.5, y: 9}, words),
  );
}

/** @param {Pipeline} pipeline */
function graph({stages, channels}) {
  const {placed, routes, firstColumn, lastColumn, rows} = layOut(stages, channels);
  const xOf = (/** @type {Slot} */ {column}) => (column - firstColumn + 0.5) * PITCH + 12;
  const yOf = (/** @type {Slot} */ {row}) => (row + rows / 2) * ROW_PITCH;
  const at = (/** @type {Slot} */ slot) => `translate(${xOf(slot)} ${yOf(slot)})`;
  const halfOf = (/** @type {Slot} */ {column}) => (column % 2 === 1 ? STAGE : CHANNEL).width / 2;
  let bottom = rows * ROW_PITCH;

  const lines = routes.map(({from, to, path, turnsBack}) => {
    const slots = [from ?? [], path, turnsBack ? [] : (to ?? [])].flat();
    let steps = `M${xOf(slots[0])} ${yOf(slots[0])}`;
    slots.slice(1).forEach((slot, index) => {
      const [start, end] = [xOf(slots[index]) + halfOf(slots[index]), xOf(slot) - halfOf(slot)];
      const middle = (start + end) / 2 - 3;
      steps += `H${start}C${middle} ${yOf(slots[index])} ${middle} ${yOf(slot)} ${end - 7} ${yOf(slot)}H${end}`;
    });
    if (to && turnsBack) {
      bottom += LANE_PITCH;
      steps += `H${xOf(path[0]) + PITCH / 2 - 8}V${bottom - 4}H${xOf(to) - PITCH / 2 - 6}V${yOf(to) + 16}H${xOf(to) - halfOf(to)}`;
    }
    return svg(
      'path',
      to ? {class: 'flow', d: steps, 'marker-end': 'url(#arrow)'} : {class: 'flow', d: steps},
    );
  });

  const width = (lastColumn - firstColumn + 1) * PITCH + 24;
  return el(
    'div',
    'panel wide graph',
    svg(
      'svg',
      {
        viewBox: `0 0 ${width} ${bottom}`,
        style: `max-width: ${width}px; min-width: ${0.8 * width}px`,
        role: 'img',
        'aria-label': 'Stages and the channels between them',
      },
      svg(
        'marker',
        {id: 'arrow', refX: 5, refY: 2.5, markerWidth: 5, markerHeight: 5, orient: 'auto'},
        svg('path', {d: 'M0 0L5 2.5L0 5z'}),
      ),
      ...lines,
      ...routes.map(({channel, path}) => channelBox(channel, at(path[0]))),
      ...stages.map((stage) => stageBox(stage, at(/** @type {Slot} */ (placed.get(stage.name))))),
    ),
  );
}

/** @param {RunReport} report */
export function channelSection({pipeline}) {
  if (!pipeline || pipeline.channels.length + pipeline.memory_ports.length === 0) return null;
  const {stages, channels, memory_ports: ports, emulated} = pipeline;
  const remark =
    'A full channel blocks its writer, and an empty one its reader.' +
    (channels.length > 0 ? ' Rates and shares have both ends of a channel on one window.' : '') +
    (emulated ? " This ran on an emulator: counts hold for the hardware, but times are the CPU's." : '');
  return section(
    'Channels',
    remark,
    stages.length + channels.length <= MAX_BOXES
      ? graph(pipeline)
      : el('p', 'reduction', 'The graph is too large to draw.'),
    channels.length > 0 &&
      table('channels', channels, [
        textColumn('Channel', (channel) => channel.name),
        textColumn('From', (channel) => channel.from),
        textColumn('To', (channel) => channel.to),
        textColumn(
          'State',
          ({state, items_differ: differ}) => state.replaceAll('-', ' ') + (differ ? ', items differ' : ''),
        ),
        figureColumn('Depth', (channel) => channel.depth),
        figureColumn('Written', (channel) => channel.write?.items),
        figureColumn('Read', (channel) => channel.read?.items),
        figureColumn('Window', (channel) => channel.common_window_s, seconds),
        figureColumn('Write rate', (channel) => channel.write?.common_bytes_per_s, rate),
        figureColumn('Read rate', (channel) => channel.read?.common_bytes_per_s, rate),
        figureColumn('Full', (channel) => channel.write?.common_blocked_share, percent),
        figureColumn('Empty', (channel) => channel.read?.common_blocked_share, percent),
      ]),
    ports.length > 0 && fieldTable('memory ports', ports),
  );
}
