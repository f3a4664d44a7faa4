// What the page says about a block of the timeline, in its label, its tooltip and its details.

import {count, moment, nanos, percent} from '#page/format.js';

/** @import {Slice} from '#page/lane.js' */
/** @import {Hit} from '#page/timeline-rows.js' */

const NOUNS = {thread: 'calls', queue: 'commands', frames: 'frames', imported: 'spans', ranges: 'ranges'};

/** @param {Hit} hit */
export function titleOf({row, index}) {
  const slice = row.lane.slice(index);
  if (slice.frame > 0)
    return slice.count === 1
      ? `frame ${slice.frame}`
      : `${count(slice.count)} frames, up to frame ${slice.frame}`;
  if (slice.count === 1) return slice.name;
  if (row.showsStates) return `mostly ${slice.name}`;
  return `${count(slice.count)} ${NOUNS[row.track.kind]}, mostly ${slice.name}`;
}

/** @param {Slice} slice */
function timeText({begin, end, timing}) {
  const start = moment(begin, Math.max((end - begin) / 100, 1000));
  if (timing === 'unknown') return `Not timed; it ran at about ${start}`;
  if (timing === 'estimated') return `Not timed; estimated at ${nanos(end - begin)}, from about ${start}`;
  return `${nanos(end - begin)}, from ${start}`;
}

/** @param {Hit} hit */
function noteOn({row, index}) {
  const slice = row.lane.slice(index);
  if (row.showsStates)
    return slice.count === 1 && slice.name !== 'waiting' && `${percent(slice.share)} of a core`;
  if (slice.count === 1) return slice.note;
  return slice.timing === 'unknown'
    ? 'Aggregated'
    : `Aggregated; they fill ${percent(slice.share)} of this block`;
}

/** @param {Slice} slice */
function delayText({enqueuer, timing, lead}) {
  return (
    enqueuer !== '' &&
    timing === 'measured' &&
    (lead > 0 ? `${nanos(lead)} after its enqueue` : 'with its enqueue')
  );
}

/**
 * The call site, or why there is none.
 * @param {Hit} hit
 */
function siteText({row, index}) {
  const slice = row.lane.slice(index);
  if (row.showsStates) return "None: this is a thread's state, and not a call.";
  if (row.track.kind === 'imported') return 'None: the imported file names no calls, threads or call sites.';
  if (row.track.kind === 'frames') return 'None: a frame is the time between two swaps.';
  if (row.track.kind === 'ranges') return 'None: ranges are recorded without a stack.';
  if (slice.count > 1)
    return 'None: this block stands for several. A report on a shorter part (--from, --to) keeps them apart.';
  return slice.place || 'Not recorded: to keep its cost low, Backstall takes the stack of only some calls.';
}

/** @param {Hit} hit */
export function tipOf(hit) {
  const slice = hit.row.lane.slice(hit.index);
  const delay = delayText(slice);
  return {title: titleOf(hit), lines: [timeText(slice), noteOn(hit), delay && `Began ${delay}`, slice.place]};
}

/**
 * @param {Hit} hit
 * @returns {[string, string | false][]}
 */
export function factsOf(hit) {
  const {track, tracks} = hit.row;
  const slice = hit.row.lane.slice(hit.index);
  const enqueuing = tracks[slice.otherTrack]?.name ?? 'Its enqueue is not on this timeline.';
  return [
    ['Time', timeText(slice)],
    ['Details', noteOn(hit)],
    [
      track.kind === 'thread' ? 'Thread' : track.kind === 'queue' ? 'Queue' : 'Row',
      [track.name, track.detail].filter(Boolean).join(', '),
    ],
    ['Began', delayText(slice)],
    ['Enqueued by', slice.enqueuer],
    ['Thread', slice.enqueuer !== '' && enqueuing],
    ['Call site', siteText(hit)],
  ];
}
