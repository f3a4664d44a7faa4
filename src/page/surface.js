// A canvas that stays sharp, and draws again when its size or the theme changes.

import {el, fill, visible} from '#page/dom.js';
import {colour, theme} from '#page/theme.js';

/** @typedef {(pen: CanvasRenderingContext2D, width: number, height: number) => void} Draw */
/** @typedef {{title: string, lines: (string | false)[]}} Tip */

const tooltip = el('div', {class: 'tooltip', role: 'tooltip', hidden: ''});

// Brings the tooltip of the canvas that was last pointed at up to date.
let explained = () => {};
addEventListener('scroll', () => explained());

export class Surface {
  #draw;
  #pending = false;
  #explain = () => {};

  /**
   * @param {string} description
   * @param {Draw} draw
   */
  constructor(description, draw) {
    this.#draw = draw;
    this.canvas = el(
      'canvas',
      description ? {role: 'img', 'aria-label': description} : {'aria-hidden': 'true'},
    );
    new ResizeObserver(() => this.#paint()).observe(this.canvas);
    theme.addEventListener('change', () => this.redraw());
  }

  redraw() {
    if (this.#pending) return;
    this.#pending = true;
    requestAnimationFrame(() => {
      this.#pending = false;
      this.#paint();
    });
  }

  /** @param {(x: number, y: number) => Tip | null} tipAt Is given -1 twice when the pointer leaves. */
  explainWith(tipAt) {
    /** @type {PointerEvent | null} */
    let pointer = null;
    this.#explain = () => {
      if (!pointer) return;
      const {left, top, width, height} = this.canvas.getBoundingClientRect();
      const [x, y] = [pointer.clientX - left, pointer.clientY - top];
      const isOver = x > -1 && x <= width && y > -1 && y <= height;
      showTip(isOver && pointer.buttons === 0 ? tipAt(Math.max(x, 0), Math.max(y, 0)) : null, pointer);
    };
    this.canvas.addEventListener('pointermove', (event) => {
      pointer = event;
      explained = this.#explain;
      this.#explain();
    });
    this.canvas.addEventListener('pointerleave', (event) => {
      pointer = null;
      tipAt(-1, -1);
      showTip(null, event);
    });
  }

  #paint() {
    const {clientWidth: width, clientHeight: height} = this.canvas;
    const pen = this.canvas.getContext('2d');
    if (!pen || width === 0 || height === 0) return;
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${colour('sans')}`;
    pen.textBaseline = 'middle';
    this.#draw(pen, width, height);
    // Something else may now lie under a pointer that has not moved.
    if (explained === this.#explain) explained();
  }
}

/**
 * @param {Tip | null} tip
 * @param {MouseEvent} event
 */
function showTip(tip, event) {
  tooltip.hidden = !tip;
  if (!tip) return;
  document.body.append(
    fill(
      tooltip,
      el('strong', {}, tip.title),
      ...tip.lines.filter(Boolean).map((text) => el('div', {}, text)),
    ),
  );
  const {offsetWidth: width, offsetHeight: height} = tooltip;
  const below = event.clientY + 18;
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 14, innerWidth - width - 20))}px`;
  tooltip.style.top = `${below + height < innerHeight ? below : event.clientY - height - 10}px`;
}

/**
 * Shortens a text to a width; empty if too little of it would be left.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} room
 */
export function fitted(pen, text, room) {
  const shown = visible(text);
  const width = pen.measureText(shown).width;
  if (width <= room) return shown;
  const letters = Math.floor((shown.length * room) / width) - 2;
  return letters >= 4 ? `${shown.slice(0, letters)}…` : '';
}

/**
 * Writes a text on a filled rectangle, so that it can be read on any background.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} x Of its left end.
 * @param {number} y
 */
export function plate(pen, text, x, y, ground = colour('panel'), ink = colour('text')) {
  pen.fillStyle = ground;
  pen.fillRect(x - 3, y - 7, pen.measureText(text).width + 6, 14);
  pen.fillStyle = ink;
  pen.fillText(text, x, y + 0.5);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {[number, number][]} points
 * @param {string} ink
 * @param {number[]} dashes
 */
export function line(pen, points, ink, dashes = [], width = 1) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.strokeStyle = ink;
  pen.lineWidth = width;
  pen.setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
}
