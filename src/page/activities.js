// How each activity looks. Each has a pattern or a row of its own, so that none depends on its colour.

import {el} from '#page/dom.js';
import {Surface} from '#page/surface.js';
import {colour} from '#page/theme.js';

/** @typedef {'solid' | 'low' | 'slanted' | 'dotted' | 'ruled' | 'crossed'} Texture */

/** @type {{label: string, colour: string, texture: Texture}[]} In the order of Activity in report/timeline.hpp. */
export const ACTIVITIES = [
  {label: 'working', colour: 'working', texture: 'solid'},
  {label: 'sleeping', colour: 'sleeping', texture: 'low'},
  {label: 'spinning', colour: 'spinning', texture: 'slanted'},
  {label: 'waiting, CPU not measured', colour: 'call', texture: 'dotted'},
  {label: 'call', colour: 'call', texture: 'solid'},
  {label: 'kernel', colour: 'kernel', texture: 'solid'},
  {label: 'transfer', colour: 'transfer', texture: 'ruled'},
  {label: 'other command', colour: 'command', texture: 'dotted'},
  {label: 'frame', colour: 'call', texture: 'solid'},
  {label: 'failed', colour: 'failed', texture: 'crossed'},
  {label: 'filter', colour: 'kernel', texture: 'solid'},
  {label: 'range', colour: 'command', texture: 'solid'},
];

export const SPINNING = ACTIVITIES.findIndex(({label}) => label === 'spinning');

const TILE = 6;
/** @type {Partial<Record<Texture, string>>} */
const STROKES = {
  slanted: 'M-1 1L1 -1M0 6L6 0M5 7L7 5',
  dotted: 'M2.2 3h1.6',
  ruled: 'M0 3.5h6',
  crossed: 'M0 0L6 6M0 6L6 0',
};
/** @type {Map<string, CanvasPattern | string>} */
const patterns = new Map();

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} ground
 * @param {Texture} texture
 */
function fillOf(pen, ground, texture) {
  const known = patterns.get(ground + texture);
  const stroke = STROKES[texture];
  if (known || !stroke) return known ?? ground;
  const size = Math.round(TILE * devicePixelRatio);
  const tile = el('canvas', {width: size, height: size}).getContext('2d');
  if (!tile) return ground;
  tile.scale(size / TILE, size / TILE);
  tile.fillStyle = ground;
  tile.fillRect(0, 0, TILE, TILE);
  tile.strokeStyle = colour('hatch');
  tile.lineWidth = texture === 'ruled' || texture === 'crossed' ? 1 : 1.6;
  tile.stroke(new Path2D(stroke));
  const pattern = pen.createPattern(tile.canvas, 'repeat');
  pattern?.setTransform(new DOMMatrix().scale(TILE / size));
  patterns.set(ground + texture, pattern ?? ground);
  return pattern ?? ground;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} activity
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 */
export function paintActivity(pen, activity, x, y, width, height) {
  const style = ACTIVITIES[activity];
  pen.fillStyle = fillOf(pen, colour(style.colour), style.texture);
  if (style.texture === 'low') pen.fillRect(x, y + height - 3, width, 3);
  else pen.fillRect(x, y, width, height);
}

/** @param {Set<number>} present */
export function activityLegend(present) {
  return ACTIVITIES.flatMap(({label}, activity) => {
    if (!present.has(activity)) return [];
    const swatch = new Surface('', (pen, width, height) => paintActivity(pen, activity, 0, 0, width, height));
    return [el('span', 'key', swatch.canvas, label)];
  });
}
