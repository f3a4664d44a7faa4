// Quantities as the text report writes them.

export const NANOS_PER_SECOND = 1e9;
const UNKNOWN = '–';

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function withUnit(value, step, units) {
  let unit = 0;
  for (; unit + 1 < units.length && Math.abs(value) >= 999.5; ++unit) value /= step;
  const size = Math.abs(value);
  return `${value.toFixed(unit === 0 || size >= 99.95 ? 0 : size < 9.995 ? 2 : 1)}\u00a0${units[unit]}`;
}

/** @param {number} time */
export function nanos(time) {
  if (time === 0) return '0\u00a0s';
  if (time >= 600 * NANOS_PER_SECOND) return `${(time / NANOS_PER_SECOND / 60).toFixed(1)}\u00a0min`;
  return withUnit(time, 1000, ['ns', 'µs', 'ms', 's']);
}

/** @param {(value: number) => string} write */
const orUnknown = (write) => (/** @type {Figure | undefined} */ value) =>
  typeof value === 'number' && Number.isFinite(value) ? write(value) : UNKNOWN;

const grouping = new Intl.NumberFormat('en-US', {maximumFractionDigits: 2});

export const seconds = orUnknown((time) => nanos(time * NANOS_PER_SECOND));
export const bytes = orUnknown((size) => withUnit(size, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']));
export const rate = orUnknown((speed) => withUnit(speed, 1000, ['B/s', 'kB/s', 'MB/s', 'GB/s', 'TB/s']));
export const percent = orUnknown((share) => `${(100 * share).toFixed(share > 0 && share < 0.01 ? 1 : 0)}%`);
export const count = orUnknown((number) => grouping.format(number));

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
}

/**
 * A command as one would type it into a shell.
 * @param {string[]} words
 */
export function commandLine(words) {
  // A first word with an equals sign would set a variable.
  const isPlain = (/** @type {string} */ word, /** @type {number} */ index) =>
    /^[\p{L}\p{N}_@%+=:,./-]+$/u.test(word) && !(index === 0 && word.includes('='));
  return words
    .map((word, index) => (isPlain(word, index) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(' ');
}

/**
 * A moment, with as many digits as it takes to tell it from one `step` later.
 * @param {number} time
 * @param {number} step
 */
export function moment(time, step) {
  const [scale, unit] = time < NANOS_PER_SECOND && step < NANOS_PER_SECOND / 10 ? [1e6, 'ms'] : [1e9, 's'];
  return `${(time / scale).toFixed(Math.max(0, Math.ceil(Math.log10(scale / Math.max(step, 1)) - 1e-9)))} ${unit}`;
}

/**
 * The least of 1, 2, 5, 10 and so on that reaches `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * How to write a field of the JSON report; its name ends in its unit.
 * @param {string} key
 */
export function formatOf(key) {
  if (key.endsWith('bytes_per_s')) return rate;
  if (key.endsWith('_per_s')) return count;
  if (key.endsWith('_s')) return seconds;
  if (key.endsWith('bytes')) return bytes;
  return key.includes('share') ? percent : count;
}

/**
 * @param {string} key
 * @param {Scalar | undefined} value
 */
export function fieldText(key, value) {
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (typeof value === 'number' && ['thread', 'line'].includes(key)) return String(value);
  return typeof value === 'string' ? value : formatOf(key)(value);
}

/** @param {string} key */
export function fieldName(key) {
  const words = key
    .replace(/bytes_per_s$/, 'rate')
    .replace(/_per_s$/, ' a second')
    .replace(/_s$/, ' time')
    .replaceAll('_', ' ')
    .replace(/\b[cg]pu\b/g, (word) => word.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}
