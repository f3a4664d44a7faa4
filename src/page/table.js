// A table that sorts by any column and searches in all its text.

import {button, el, fill, meter} from '#page/dom.js';
import {count, fieldName, fieldText} from '#page/format.js';

const FIRST_ROWS = 10;
const MORE_ROWS = 200;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number | null | undefined} value
 * @property {(row: Row) => string} text
 * @property {boolean} isFigure
 * @property {boolean} [ranks] The table starts sorted by it, and it has bars.
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string | null} value
 * @returns {Column<Row>}
 */
export function textColumn(title, value) {
  return {title, value, text: (row) => value(row) ?? '', isFigure: false};
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => Figure | undefined} value
 * @returns {Column<Row>}
 */
export function figureColumn(title, value, format = count) {
  return {title, value, text: (row) => format(value(row)), isFigure: true};
}

/**
 * What is unknown comes last, whichever the direction.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {boolean} descending
 */
function sorted(rows, {value}, descending) {
  const isKnown = (/** @type {Row} */ row) => (value(row) ?? null) !== null && !Number.isNaN(value(row));
  const known = rows.filter(isKnown).sort((one, other) => {
    const [first, second] = descending ? [value(other), value(one)] : [value(one), value(other)];
    return typeof first === 'number' && typeof second === 'number'
      ? first - second
      : String(first).localeCompare(String(second));
  });
  return [...known, ...rows.filter((row) => !isKnown(row))];
}

/**
 * The rows that hold every word. A number is found with or without its commas.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {string} query
 */
function matching(rows, columns, query) {
  const plain = (/** @type {string} */ text) => text.toLowerCase().replace(/(\d),(?=\d)/g, '$1');
  const words = plain(query).split(/\s+/).filter(Boolean);
  if (words.length === 0) return rows;
  return rows.filter((row) => {
    const text = plain(columns.map((column) => column.text(row)).join(' '));
    return words.every((word) => text.includes(word));
  });
}

/**
 * @template Row
 * @param {string} subject What its rows are, in the plural.
 * @param {Row[]} rows
 * @param {Column<Row>[]} wanted Those with nothing in them are left out.
 * @param {(row: Row) => void} [choose] Makes the first cell of each row a button.
 */
export function table(subject, rows, wanted, choose) {
  const columns = wanted.filter(({value}) => rows.some((row) => (value(row) ?? null) !== null));
  const state = {column: columns.find(({ranks}) => ranks), descending: true, limit: FIRST_ROWS};
  const largest = rows.reduce((most, row) => Math.max(most, Number(state.column?.value(row)) || 0), 0);
  const search = el('input', {
    type: 'search',
    placeholder: `Search ${subject}`,
    'aria-label': `Search ${subject}`,
  });
  const body = el('tbody');
  const tally = el('small', {'aria-live': 'polite'});
  // The one button stays when all rows are shown, so that it can keep the focus.
  const more = button('', () => {
    state.limit =
      state.limit < matching(rows, columns, search.value).length ? state.limit + MORE_ROWS : FIRST_ROWS;
    update();
  });

  /**
   * @param {Row} row
   * @param {Column<Row>} column
   */
  const cell = (row, column) => {
    const text = column.text(row);
    if (choose && column === columns[0])
      return el(
        'td',
        {},
        button(text, () => choose(row)),
      );
    if (column.ranks)
      return el(
        'td',
        'figure',
        el('div', 'ranked', meter(Number(column.value(row)) / largest), el('span', {}, text)),
      );
    return el('td', column.isFigure ? 'figure' : 'text', text);
  };

  const heads = columns.map((column) =>
    el(
      'th',
      {scope: 'col', class: column.isFigure ? 'figure' : ''},
      button(column.title, () => {
        state.descending = state.column === column ? !state.descending : column.isFigure;
        state.column = column;
        update();
      }),
    ),
  );

  const headRow = el('tr', {}, ...heads);

  function update() {
    const matches = matching(rows, columns, search.value);
    const shown = (state.column ? sorted(matches, state.column, state.descending) : matches).slice(
      0,
      state.limit,
    );
    fill(body, ...shown.map((row) => el('tr', {}, ...columns.map((column) => cell(row, column)))));
    heads.forEach((head, index) => {
      head.setAttribute(
        'aria-sort',
        columns[index] !== state.column ? 'none' : state.descending ? 'descending' : 'ascending',
      );
    });
    for (const {children} of [headRow, ...body.rows]) {
      columns.forEach((column, index) => children[index].classList.toggle('sorted', column === state.column));
    }
    fill(tally, `${count(shown.length)} of ${count(rows.length)}`);
    more.hidden = matches.length <= FIRST_ROWS;
    fill(more, shown.length < matches.length ? 'Show more' : 'Show fewer');
  }

  search.addEventListener('input', update);
  update();
  return el(
    'div',
    'panel table',
    el('div', 'tools', search, el('div', 'tally', tally, more)),
    el('div', 'wide', el('table', {'aria-label': subject}, el('thead', {}, headRow), body)),
  );
}

/**
 * A table of any rows from the JSON report.
 * @param {string} subject
 * @param {Fields[]} rows
 * @param {string} rankedBy
 */
export function fieldTable(subject, rows, rankedBy = '') {
  const keys = Object.keys(rows[0] ?? {});
  return table(
    subject,
    rows,
    keys.map((key) => ({
      title: fieldName(key),
      value: (row) => (typeof row[key] === 'boolean' ? Number(row[key]) : row[key]),
      text: (row) => fieldText(key, row[key]),
      isFigure: rows.some((row) => typeof row[key] === 'number'),
      ranks: key === rankedBy,
    })),
  );
}
