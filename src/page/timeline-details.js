// The panel below the timeline's rows that describes the selected block.

import {factsOf, titleOf} from '#page/block-text.js';
import {button, el, facts, fill} from '#page/dom.js';
import {count} from '#page/format.js';

/** @import {BlockSelection} from '#page/selection.js' */

/** @param {BlockSelection} selection */
function jumpText({hit, linked}) {
  if (hit?.row.track.kind === 'queue') return 'Go to its enqueue';
  return linked.length > 1 ? `Go to the first of its ${count(linked.length)} commands` : 'Go to its command';
}

/**
 * @param {BlockSelection} selection
 * @param {HTMLElement} timeline Takes the focus from a button that goes away.
 */
export function detailsPanel(selection, timeline) {
  const text = el('div', {'aria-live': 'polite'});
  const jump = button('', () => selection.jump());
  // The buttons outlast the selection, so that they keep the focus.
  const actions = el(
    'div',
    'actions',
    jump,
    button('Zoom to it', () => selection.zoom()),
    button('‹', () => selection.stepAlong(-1), 'Previous block'),
    button('›', () => selection.stepAlong(1), 'Next block'),
    button('×', () => selection.set(null), 'Clear the selection'),
  );
  const panel = el(
    'div',
    {class: 'block-details', role: 'region', 'aria-label': 'Details of the selected block'},
    text,
    actions,
  );
  const update = () => {
    const {hit, linked} = selection;
    const goesAway = hit ? linked.length === 0 && jump : actions;
    if (goesAway && goesAway.contains(document.activeElement)) timeline.focus({preventScroll: true});
    actions.hidden = !hit;
    jump.hidden = linked.length === 0;
    panel.classList.toggle('filled', Boolean(hit));
    fill(jump, jumpText(selection));
    if (hit) fill(text, el('strong', {}, titleOf(hit)), facts(factsOf(hit)));
    else
      fill(
        text,
        el(
          'small',
          {},
          'Click or tap a block for its details, or press Enter. Then the arrows move, Enter jumps between a command and its enqueue, and F zooms.',
        ),
      );
  };
  selection.addEventListener('change', update);
  update();
  return panel;
}
