import assert from 'node:assert/strict';

import {checkPages, click, column, drawn, find, PHONE, shownRange, text, tipsAlong} from './browser.js';

const details = (page) => text(page, '.block-details');
const title = (page) => text(page, '.block-details strong');
const focused = (page) => page.evaluate(() => document.activeElement.textContent);
const tooltip = (page) =>
  page.$eval('body', (body) => body.querySelector('.tooltip:not([hidden])')?.innerText);

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
  await drawn(page);
}

/** The place in the window that lies in the middle of a track, at a share of the timeline's width. */
async function placeOn(page, track, share = 0.5) {
  const {y, height} = await (await find(page, '.labels .label', track)).boundingBox();
  const {x, width} = await (await page.$('.rows canvas')).boundingBox();
  return [Math.round(x + share * width), Math.round(y + height / 2)];
}

/** Selects a launch with the keyboard alone. */
async function selectLaunch(page) {
  await page.focus('.timeline');
  await press(page, 'Enter');
  for (let row = 0; row < 8 && !/Queue\s+CL queue/.test(await details(page)); ++row)
    await press(page, 'ArrowDown');
  for (let step = 0; step < 4 && (await title(page)) !== 'work'; ++step) await press(page, 'ArrowRight');
  assert.equal(await title(page), 'work');
}

async function selectsByKeys(page) {
  await selectLaunch(page);
  const command = await details(page);
  assert.match(command, /Enqueued by\s+clEnqueueNDRangeKernel\s+Thread\s+\S+ \d+\s+Call site\s+.*pp:\d+/);
  await press(page, 'f', 'Enter');
  assert.equal(await title(page), 'clEnqueueNDRangeKernel');
  await press(page, 'Enter');
  assert.equal(await details(page), command);
  const {begin} = await shownRange(page);
  await press(page, 'ArrowRight', 'ArrowRight');
  assert.notEqual(await details(page), command);
  assert.ok((await shownRange(page)).begin > begin);
  await press(page, 'Escape');
  assert.match(await details(page), /^Click or tap/);
}

const selectsBy = (touch) => async (page) => {
  await selectLaunch(page);
  const command = await details(page);
  await press(page, 'f', 'Escape');
  await touch(page, ...(await placeOn(page, 'CL queue')));
  await drawn(page);
  assert.equal(await details(page), command);
  await click(page, '.block-details button', 'Go to its enqueue');
  assert.equal(await title(page), 'clEnqueueNDRangeKernel');
  assert.equal(await focused(page), 'Go to its command');
  await press(page, 'Enter');
  assert.equal(await details(page), command);
};

async function keepsTheTooltipTrue(page) {
  await selectLaunch(page);
  await press(page, 'f');
  const [x, y] = await placeOn(page, 'CL queue');
  await page.mouse.move(x, y);
  const before = await tooltip(page);
  assert.match(before, /^work/);
  await press(page, ...'aaaaa');
  const after = await tooltip(page);
  assert.notEqual(after, before);
  await page.mouse.move(x, y + 1);
  assert.equal(await tooltip(page), after);
}

async function zoomsAboutThePointer(page) {
  const all = await shownRange(page);
  await click(page, '#timeline h2');
  await press(page, 'w');
  assert.ok((await shownRange(page)).span < all.span);
  await press(page, '0');
  await page.mouse.move(...(await placeOn(page, 'CL queue', 0.9)));
  await press(page, 'w', 'w');
  const zoomed = await shownRange(page);
  assert.ok(zoomed.span < all.span / 2);
  assert.ok(Math.abs((zoomed.begin + 0.9 * zoomed.span) / all.span - 0.9) < 0.01);
  await page.$eval('#calls input', (field) => field.focus({preventScroll: true}));
  await press(page, 'w');
  assert.deepEqual(await shownRange(page), zoomed);
}

async function scrollsByWheel(page) {
  const all = await shownRange(page);
  await page.mouse.move(...(await placeOn(page, 'CL queue')));
  const top = await page.evaluate(() => scrollY);
  await page.mouse.wheel({deltaY: -60});
  await page.waitForFunction((before) => scrollY < before, {}, top);
  assert.deepEqual(await shownRange(page), all);
}

async function saysWhatWasNotTimed(page) {
  await selectLaunch(page);
  assert.match(await details(page), /Time\s+Not timed/);
  assert.doesNotMatch((await details(page)) + (await tipsAlong(page, 'CL queue', 0.5)), /(?<![\d.])0\ss/);
  assert.doesNotMatch(await text(page, '#transfers'), /(?<![\d.])0\ss/);
}

async function marksEveryCase(page) {
  await click(page, '.card[data-id=round-trip] h3');
  const [, cases] = (await text(page, '.caption')).match(/Case 1 of (\d+)/);
  assert.ok(cases >= 19);
  assert.doesNotMatch(await text(page, '.caption'), /Only/);
  assert.match(await title(page), /^clEnqueue(Read|Write)Buffer/);
  await click(page, '.caption button', 'Case 1');
  await press(page, 'Enter');
  assert.match(await focused(page), /^Case 3 of/);
}

async function saysWhatIsNotMarked(page) {
  await click(page, '.card[data-id=tiny-launches] h3');
  assert.match(await text(page, '.caption'), /Only 1,000 of its cases are marked/);
  await press(page, '0', 'Escape', 'Enter');
  for (let step = 0; step < 1200 && !/ calls, mostly/.test(await title(page)); ++step)
    await page.keyboard.press('ArrowRight');
  assert.match(await details(page), /Call site\s+None: this block stands for several/);
}

async function findsAFrame(page) {
  await page.type('#frames input', '1704');
  assert.ok((await column(page, 'frames', 1)).includes('1704'));
  await click(page, '#frames tbody button', '1704');
  assert.equal(await title(page), 'frame 1704');
  assert.match(await tipsAlong(page, 'Frames', 0.5), /frame 1704/);
}

async function keepsItsToolsInSight(page) {
  await click(page, '.card h3');
  const hidden = await page.$$eval('.timeline button:not([hidden])', (buttons) =>
    buttons
      .filter(
        (each) =>
          each.getBoundingClientRect().right > each.closest('.timeline').getBoundingClientRect().right,
      )
      .map((each) => each.textContent),
  );
  assert.deepEqual(hidden, []);
}

async function nestsRanges(page) {
  assert.match(await tipsAlong(page, 'of thread', 0.3), /solve/);
  const inner = await tipsAlong(page, 'of thread', 0.7);
  assert.match(inner, /step/);
  assert.doesNotMatch(inner, /solve/);
}

async function explainsAnImport(page) {
  await page.focus('.timeline');
  await press(page, 'Enter');
  assert.match(await details(page), /Call site\s+None: the imported file/);
}

checkPages([
  ['keys select, and jump between a command and its enqueue', 'sleeps', selectsByKeys],
  ['a click selects', 'sleeps', selectsBy((page, x, y) => page.mouse.click(x, y))],
  ['a tap selects', 'sleeps', selectsBy((page, x, y) => page.touchscreen.tap(x, y)), PHONE],
  ['the tooltip follows a pan by keyboard', 'sleeps', keepsTheTooltipTrue],
  ['W zooms about the pointer, unless one is typing', 'sleeps', zoomsAboutThePointer],
  ['the wheel scrolls up as it scrolls down', 'spins', scrollsByWheel],
  ['a command that was not timed did not take 0 s', 'untimed', saysWhatWasNotTimed],
  ["all of a finding's cases are marked", 'ranges', marksEveryCase],
  ['a finding with too many cases says so', 'large', saysWhatIsNotMarked],
  ['a frame is found by its number', 'many-frames', findsAFrame],
  ['the tools fit a phone', 'spins', keepsItsToolsInSight, PHONE],
  ['an inner range lies below the outer', 'ranges', nestsRanges],
  ['an imported block says why it has no call site', 'log', explainsAnImport],
]);
