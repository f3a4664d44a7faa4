// A map of an image's tiles, shaded by how often each pixel was computed.

import {el, facts, meter, section} from '#page/dom.js';
import {bytes, count, percent} from '#page/format.js';
import {firstWhere} from '#page/lane.js';
import {Surface} from '#page/surface.js';
import {colour} from '#page/theme.js';

/** @typedef {{x: number, y: number, width: number, height: number}} Tile */

const SHADES = 5;

/** Cuts the image at every edge of a tile, and counts the tiles over each cell. */
class Coverage {
  /** @param {Tile[]} tiles */
  constructor(tiles) {
    const edges = (/** @type {number[]} */ all) => [...new Set(all)].sort((one, other) => one - other);
    const xs = edges(tiles.flatMap(({x, width}) => [x, x + width]));
    const ys = edges(tiles.flatMap(({y, height}) => [y, y + height]));
    const [columnOf, rowOf] = [xs, ys].map(
      (all) => (/** @type {number} */ edge) => firstWhere(all.length, (index) => all[index] >= edge),
    );
    this.left = xs[0];
    this.top = ys[0];
    this.width = xs[xs.length - 1] - xs[0];
    this.height = ys[ys.length - 1] - ys[0];
    const rows = ys.slice(1).map((bottom, row) =>
      xs.slice(1).map((right, column) => ({
        x: xs[column],
        y: ys[row],
        width: right - xs[column],
        height: bottom - ys[row],
        times: 0,
      })),
    );
    for (const tile of tiles) {
      for (const row of rows.slice(rowOf(tile.y), rowOf(tile.y + tile.height))) {
        for (const cell of row.slice(columnOf(tile.x), columnOf(tile.x + tile.width))) ++cell.times;
      }
    }
    // The darkest are drawn last, so that a thin overlap stays in sight.
    this.cells = rows
      .flat()
      .filter(({times}) => times > 0)
      .sort((one, other) => one.times - other.times);
  }

  /**
   * From 1 on. Shade 1 is for what was computed once, and the others share the rest evenly.
   * @param {number} times
   */
  shadeOf(times) {
    const most = this.cells[this.cells.length - 1].times;
    return most <= SHADES ? times : 1 + Math.ceil(((times - 1) * (SHADES - 1)) / (most - 1));
  }

  /** The shades in use, each with its share of the image. */
  shares() {
    /** @type {Map<number, {shade: number, least: number, most: number, share: number}>} */
    const shares = new Map();
    for (const {times, width, height} of this.cells) {
      const shade = this.shadeOf(times);
      const {least, share} = shares.get(shade) ?? {least: times, share: 0};
      shares.set(shade, {
        shade,
        least,
        most: times,
        share: share + (width * height) / (this.width * this.height),
      });
    }
    return [...shares.values()];
  }
}

/**
 * @param {Tile[]} tiles
 * @param {Coverage} coverage
 */
function tileMap(tiles, coverage) {
  /** @type {Tile[]} */
  let pointed = [];
  const map = new Surface('The image, shaded by how often each part was computed', (pen, width, height) => {
    /** @returns {[number, number, number, number]} */
    const boxOf = (/** @type {Tile} */ tile) => [
      ((tile.x - coverage.left) / coverage.width) * width,
      ((tile.y - coverage.top) / coverage.height) * height,
      Math.max((tile.width / coverage.width) * width, 1),
      Math.max((tile.height / coverage.height) * height, 1),
    ];
    pen.textAlign = 'center';
    for (const cell of coverage.cells) {
      const [x, y, cellWidth, cellHeight] = boxOf(cell);
      pen.fillStyle = colour(`shade-${coverage.shadeOf(cell.times)}`);
      pen.fillRect(x, y, cellWidth + 0.5, cellHeight + 0.5);
      pen.fillStyle = colour(coverage.shadeOf(cell.times) > 2 ? 'panel' : 'text');
      if (cellWidth > 18 && cellHeight > 14)
        pen.fillText(`${cell.times}×`, x + cellWidth / 2, y + cellHeight / 2);
    }
    pen.strokeStyle = colour('text');
    pen.globalAlpha = tiles.length <= 200 ? 0.25 : 0;
    for (const tile of tiles) pen.strokeRect(...boxOf(tile));
    pen.globalAlpha = 1;
    pen.lineWidth = 2;
    for (const tile of pointed) pen.strokeRect(...boxOf(tile));
  });
  map.explainWith((x, y) => {
    const column = coverage.left + (x / map.canvas.clientWidth) * coverage.width;
    const row = coverage.top + (y / map.canvas.clientHeight) * coverage.height;
    pointed = tiles.filter(
      (tile) =>
        column >= tile.x && column < tile.x + tile.width && row >= tile.y && row < tile.y + tile.height,
    );
    map.redraw();
    const lines = pointed
      .slice(0, 6)
      .map((tile) => `Tile ${tiles.indexOf(tile) + 1}: ${tile.width}x${tile.height} at ${tile.x}, ${tile.y}`);
    return {title: `Computed ${pointed.length}×`, lines};
  });
  // Bands of a plain buffer are one row high.
  map.canvas.style.setProperty(
    '--aspect',
    String(Math.max(0.4, Math.min(coverage.width / coverage.height, 6))),
  );
  return map.canvas;
}

/** @param {Finding} finding */
function tileFigure({title, evidence, call_sites: [place], range}) {
  const tiles = /** @type {Tile[]} */ (evidence.tile_rectangles);
  const name = evidence.filter ?? range;
  const coverage = new Coverage(tiles);
  const figure = (/** @type {string} */ key) => Number(evidence[key] ?? 0);
  const shares = coverage
    .shares()
    .map(({shade, least, most, share}) =>
      el(
        'div',
        'part',
        el(
          'span',
          'key',
          el('i', {style: `background: var(--shade-${shade})`}),
          `computed ${least}${most > least ? `–${most}` : ''}×`,
        ),
        meter(share),
        el('span', 'figure', percent(share)),
      ),
    );
  return el(
    'figure',
    'panel tiles',
    tileMap(tiles, coverage),
    el(
      'figcaption',
      {},
      el(
        'div',
        {},
        el('h3', {}, name ? `${name}: ${title}.` : `${title}.`),
        place && el('p', {class: 'place', title: place.site}, place.site),
      ),
      el('div', {}, ...shares),
      facts([
        ['Largest tile', figure('tile_width') > 0 && `${figure('tile_width')}x${figure('tile_height')}`],
        ['Memory with tiles', figure('tiled_bytes') > 0 && bytes(figure('tiled_bytes'))],
        ['Memory without', figure('untiled_bytes') > 0 && bytes(figure('untiled_bytes'))],
        [
          'Best grid in this memory',
          figure('best_columns') > 0 &&
            `${figure('best_columns')}x${figure('best_rows')}, at ${count(figure('best_work_ratio'))} times the work`,
        ],
      ]),
    ),
  );
}

/** @param {Finding[]} findings */
export function tileSection(findings) {
  const tiled = findings.filter(
    ({evidence}) => Array.isArray(evidence.tile_rectangles) && evidence.tile_rectangles.length > 0,
  );
  return (
    tiled.length > 0 &&
    section('Tiles', 'Shaded by how often each pixel was computed.', ...tiled.map(tileFigure))
  );
}
