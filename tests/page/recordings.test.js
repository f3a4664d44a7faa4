import assert from 'node:assert/strict';

import {checkPages, column, drawn, shownRange, tipsAlong} from './browser.js';

const STATES = 0.28;
const CALLS = 0.65;

async function findingsComeFirst(page) {
  assert.match(await page.locator('.verdict').innerText(), /^Verdict .*this run/is);
  assert.equal(await page.locator('h2').first().textContent(), 'Findings');
  const card = page.locator('.card[data-id=spin-wait]');
  assert.match(await card.innerText(), /saves[^]*CPU[^]*waits_by[^]*This driver spins[^]*backstall fix/);
  const all = await shownRange(page);
  await card.locator('h3').click();
  assert.ok((await shownRange(page)).span < all.span / 2);
  assert.match(await tipsAlong(page, 'main thread', STATES), /spinning/);
  assert.match(await tipsAlong(page, 'main thread', CALLS), /clFinish/);
  await page.getByLabel('Clear the marks').click();
  assert.deepEqual(await shownRange(page), all);
}

async function zoomsAndPans(page) {
  const all = await shownRange(page);
  await page.locator('.timeline').focus();
  await page.keyboard.press('w');
  const zoomed = await shownRange(page);
  assert.ok(zoomed.span < all.span);
  await page.keyboard.press('ArrowRight');
  assert.ok((await shownRange(page)).begin > zoomed.begin);
  await page.keyboard.press('0');
  assert.deepEqual(await shownRange(page), all);

  await page.locator('.rows canvas').hover();
  // The wheel is left to the page for a moment after that has scrolled, which it learns with its next frame.
  await drawn(page);
  await page.waitForTimeout(300);
  await page.mouse.wheel(0, -300);
  await page.waitForFunction(() => Number(document.querySelector('.range').dataset.begin) > 0);
  const wheeled = await shownRange(page);
  assert.ok(wheeled.span < all.span / 2);
  await page.mouse.down();
  await page.mouse.move(1200, 400);
  await page.mouse.up();
  assert.ok((await shownRange(page)).begin < wheeled.begin);
}

async function linksCommandsToCalls(page) {
  assert.ok(Number(await page.locator('.rows canvas').getAttribute('data-arrows')) >= 10);
  assert.match(await tipsAlong(page, 'CL queue', 0.5), /work\n[^]*after its enqueue/);
  const states = await tipsAlong(page, 'main thread', STATES);
  assert.match(states, /sleeping/);
  assert.match(states, /working/);
  assert.doesNotMatch(states, /spinning\n[\d.]+\sms/);
}

async function sortsAndSearches(page) {
  await page.getByLabel('Search calls').fill('ENQUEUE');
  const names = await column(page, 'calls', 1);
  assert.deepEqual([...names].sort(), ['clEnqueueNDRangeKernel', 'clEnqueueWriteImage']);
  await page.getByLabel('Search calls').fill('');
  for (const sign of [-1, 1]) {
    await page
      .locator('#calls th')
      .getByRole('button', {name: /^Calls/})
      .click();
    const counts = (await column(page, 'calls', 2)).map(Number);
    assert.deepEqual(
      counts,
      [...counts].sort((one, other) => sign * (one - other)),
    );
    assert.equal(counts.includes(36), sign < 0);
  }
  await page.locator('#calls').getByText('Show more').click();
  assert.ok((await column(page, 'calls', 1)).length > 10);
  assert.ok((await column(page, 'kernels', 1)).includes('filter'));
  assert.ok((await column(page, 'transfers', 1)).includes('clEnqueueWriteImage'));
}

// 3x2 tiles of a 600x480 image share bands of 80 pixels.
async function mapsTilesAndMemory(page) {
  const shares = await page.locator('#tiles .part').allTextContents();
  assert.deepEqual(shares, ['computed 1×61%', 'computed 2×34%', 'computed 4×4%']);
  const map = page.locator('#tiles canvas');
  const {width, height} = await map.boundingBox();
  await map.hover({position: {x: width / 3, y: height / 2}});
  assert.match(await page.locator('.tooltip').innerText(), /Computed 4×/);
  assert.equal((await column(page, 'memory', 1))[0], '600x480 image');
  assert.ok(await page.getByRole('img', {name: 'Device memory over time'}).isVisible());
}

async function hasTwoThemes(page) {
  const looks = () =>
    page.evaluate(() => [
      getComputedStyle(document.body).color,
      document.querySelector('.rows canvas').toDataURL(),
    ]);
  const light = await looks();
  await page.emulateMedia({colorScheme: 'dark'});
  await page.waitForSelector('[data-theme=dark]');
  await drawn(page);
  (await looks()).forEach((look, index) => assert.notEqual(look, light[index]));
  await page.getByLabel('Switch between light and dark').click();
  assert.equal((await looks())[0], light[0]);
  await page.emulateMedia({colorScheme: 'light'});
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
}

async function keepsTextAsText(page) {
  const markup = '</script><img src=x onerror=alert(1)><!--<script>/*DATA*/ &amp; \\x1b[2J \\u202e';
  assert.equal(await page.locator('h1').textContent(), '<i>\\x1b[31m');
  assert.ok((await page.locator('#about').textContent()).includes(markup));
  assert.ok((await page.locator('.quotation').textContent()).includes('</script><img src=x'));
  assert.ok((await page.locator('.labels').textContent()).includes('<b>\\x1b]0;x\\x07</b>'));
  assert.equal(await page.locator('img').count(), 0);
  assert.equal(await page.locator('script').count(), 3);
}

async function aggregatesAndSaysSo(page) {
  assert.match(await page.locator('#timeline').innerText(), /The timeline is aggregated/);
  const tips = (await tipsAlong(page, 'CL queue', 0.5)) + (await tipsAlong(page, 'main thread', CALLS));
  assert.match(tips, /\d+ (commands, mostly work|calls, mostly clEnqueueNDRangeKernel)/);
  assert.deepEqual(await column(page, 'kernels', 2), ['100,000']);
}

async function showsEachRun(page) {
  assert.deepEqual(await column(page, 'runs', 1), ['spins.bst', 'empty.bst']);
  assert.deepEqual(await column(page, 'runs', 3), ['▲ slowest', '']);
  assert.match(await page.locator('.card[data-id=spin-wait] header').innerText(), /spins\.bst/);
  assert.match(await page.locator('#about').innerText(), /waits_by/);
  await page.locator('nav select').selectOption('empty.bst');
  assert.doesNotMatch(await page.locator('#about').innerText(), /waits_by/);
}

async function explainsAnEmptyRun(page) {
  assert.match(await page.locator('.alert').innerText(), /made no GPU call/);
  assert.equal(await page.locator('canvas').count(), 0);
}

async function drawsChannels(page) {
  assert.match(await page.locator('.graph .at-fault').textContent(), /solve_1.*holds up the rest/s);
  assert.match(await page.locator('.graph .channel.full').textContent(), /out.*FULL/);
  assert.match(await page.locator('.graph .channel.empty').textContent(), /guess.*EMPTY/);
  assert.equal(await page.locator('.graph .flow').count(), 3);
  await page.locator('.card[data-id=channel-stall] h3').click();
  assert.ok(await page.evaluate(() => scrollY > 0));
}

async function showsALog(page) {
  assert.match(await tipsAlong(page, 'export', 0.5), /contrast equalizer/);
  assert.match((await column(page, 'filters', 1))[0], /contrast equalizer/);
  assert.match(await page.locator('#tiles').first().innerText(), /computed 2×/);
}

async function showsFrames(page) {
  assert.match(
    await page.locator('.labels').innerText(),
    /Frames[^]*(GL context[^]*CL queue|CL queue[^]*GL context)/,
  );
  assert.match(await page.locator('#frames .heading').innerText(), /20 frames at/);
  const all = await shownRange(page);
  await page.locator('#frames tbody button').last().click();
  assert.ok((await shownRange(page)).span < all.span / 4);
  assert.match(await tipsAlong(page, 'main thread', CALLS), /SwapBuffers/);
}

checkPages([
  ['findings come first, and lead to their evidence', 'spins', findingsComeFirst],
  ['the timeline zooms and pans by keyboard and mouse', 'spins', zoomsAndPans],
  ['commands have arrows, and a sleeping thread does not spin', 'sleeps', linksCommandsToCalls],
  ['tables sort and search', 'tiles', sortsAndSearches],
  ['tiles and memory are drawn', 'tiles', mapsTilesAndMemory],
  ['light and dark', 'spins', hasTwoThemes],
  ["a program's text stays text", 'markup', keepsTextAsText],
  ['a large run is aggregated', 'large', aggregatesAndSaysSo],
  ['merged runs', 'merged', showsEachRun],
  ['a graph of channels with a cycle', 'cycle', drawsChannels],
  ['a darktable log', 'log', showsALog],
  ['OpenGL and OpenCL, frame by frame', 'frames', showsFrames],
  ['a run without calls', 'empty', explainsAnEmptyRun],
]);
