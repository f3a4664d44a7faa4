import assert from 'node:assert/strict';

import {
  checkPages,
  click,
  column,
  drawn,
  find,
  isFirefox,
  PHONE,
  shownRange,
  text,
  texts,
  tipsAlong,
} from './browser.js';

const STATES = 0.28;
const CALLS = 0.65;

async function findingsComeFirst(page) {
  assert.match(await text(page, '.verdict'), /^Verdict .*this run/is);
  assert.equal(await text(page, 'h2'), 'Findings');
  const card = '.card[data-id=spin-wait]';
  assert.match(await text(page, card), /saves[^]*CPU[^]*waits_by[^]*This driver spins[^]*backstall fix/);
  const all = await shownRange(page);
  await click(page, `${card} h3`);
  assert.ok((await shownRange(page)).span < all.span / 2);
  assert.match(await tipsAlong(page, 'main thread', STATES), /spinning/);
  assert.match(await tipsAlong(page, 'main thread', CALLS), /clFinish/);
  await click(page, 'button', 'Clear the marks');
  assert.deepEqual(await shownRange(page), all);
}

async function zoomsAndPans(page) {
  const all = await shownRange(page);
  await page.focus('.timeline');
  await page.keyboard.press('w');
  const zoomed = await shownRange(page);
  assert.ok(zoomed.span < all.span);
  await page.keyboard.press('ArrowRight');
  assert.ok((await shownRange(page)).begin > zoomed.begin);
  await page.keyboard.press('0');
  assert.deepEqual(await shownRange(page), all);

  await (await find(page, '.rows canvas')).hover();
  await page.keyboard.down('Control');
  await page.mouse.wheel({deltaY: -300});
  await page.keyboard.up('Control');
  await page.waitForFunction(() => Number(document.querySelector('.range').dataset.begin) > 0);
  const wheeled = await shownRange(page);
  assert.ok(wheeled.span < all.span / 2);
  await page.mouse.down();
  await page.mouse.move(1200, 400);
  await page.mouse.up();
  assert.ok((await shownRange(page)).begin < wheeled.begin);
}

async function linksCommandsToCalls(page) {
  assert.ok(Number(await page.$eval('.rows canvas', ({dataset}) => dataset.arrows)) >= 10);
  assert.match(await tipsAlong(page, 'CL queue', 0.5), /work\n[^]*after its enqueue/);
  const states = await tipsAlong(page, 'main thread', STATES);
  assert.match(states, /sleeping/);
  assert.match(states, /working/);
  assert.doesNotMatch(states, /spinning\n[\d.]+\sms/);
}

async function sortsAndSearches(page) {
  await page.type('#calls input', 'ENQUEUE');
  const names = await column(page, 'calls', 1);
  assert.deepEqual([...names].sort(), ['clEnqueueNDRangeKernel', 'clEnqueueWriteImage']);
  for (let letter = 0; letter < 'ENQUEUE'.length; ++letter) await page.keyboard.press('Backspace');
  for (const sign of [-1, 1]) {
    await click(page, '#calls th button', 'Calls');
    const counts = (await column(page, 'calls', 2)).map(Number);
    assert.deepEqual(
      counts,
      [...counts].sort((one, other) => sign * (one - other)),
    );
    assert.equal(counts.includes(36), sign < 0);
  }
  await click(page, '#calls button', 'Show more');
  assert.ok((await column(page, 'calls', 1)).length > 10);
  assert.ok((await column(page, 'kernels', 1)).includes('filter'));
  assert.ok((await column(page, 'transfers', 1)).includes('clEnqueueWriteImage'));
}

// 3x2 tiles of a 600x480 image share bands of 80 pixels.
async function mapsTilesAndMemory(page) {
  const shares = await texts(page, '#tiles .part');
  assert.deepEqual(shares, ['computed 1×61%', 'computed 2×34%', 'computed 4×4%']);
  const map = await find(page, '#tiles canvas');
  const {x, y, width, height} = await map.boundingBox();
  await page.mouse.move(x + width / 3, y + height / 2);
  assert.match(await text(page, '.tooltip'), /Computed 4×/);
  assert.equal((await column(page, 'memory', 1))[0], '600x480 image');
  assert.ok(await (await find(page, 'canvas', 'Device memory over time')).isVisible());
}

async function hasTwoThemes(page) {
  const looks = () =>
    page.evaluate(() => [
      getComputedStyle(document.body).color,
      document.querySelector('.rows canvas').toDataURL(),
    ]);
  const light = await looks();
  const toggle = () => click(page, 'nav button', 'Switch between light and dark');
  const prefer = (value) => page.emulateMediaFeatures([{name: 'prefers-color-scheme', value}]);
  // Puppeteer cannot change the system's theme in Firefox.
  await (isFirefox ? toggle() : prefer('dark'));
  await page.waitForSelector('[data-theme=dark]');
  await drawn(page);
  (await looks()).forEach((look, index) => assert.notEqual(look, light[index]));
  await toggle();
  assert.equal((await looks())[0], light[0]);
  if (!isFirefox) await prefer('light');
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
}

async function keepsTextAsText(page) {
  const markup = '</script><img src=x onerror=alert(1)><!--<script>/*DATA*/ &amp; \\x1b[2J \\u202e';
  assert.equal(await text(page, 'h1'), '<i>\\x1b[31m');
  assert.ok((await text(page, '#about')).includes(markup));
  assert.ok((await text(page, '.quotation')).includes('</script><img src=x'));
  assert.ok((await text(page, '.labels')).includes('<b>\\x1b]0;x\\x07</b>'));
  assert.equal((await texts(page, 'img')).length, 0);
  assert.equal((await texts(page, 'script')).length, 3);
}

async function aggregatesAndSaysSo(page) {
  assert.match(await text(page, '#timeline'), /The timeline is aggregated/);
  const tips = (await tipsAlong(page, 'CL queue', 0.5)) + (await tipsAlong(page, 'main thread', CALLS));
  assert.match(tips, /\d+ (commands, mostly work|calls, mostly clEnqueueNDRangeKernel)/);
  assert.deepEqual(await column(page, 'kernels', 2), ['100,000']);
}

async function showsEachRun(page) {
  assert.deepEqual(await column(page, 'runs', 1), ['spins.bst', 'empty.bst']);
  assert.deepEqual(await column(page, 'runs', 3), ['▲ slowest', '']);
  assert.match(await text(page, '.card[data-id=spin-wait] header'), /spins\.bst/);
  assert.match(await text(page, '#about'), /waits_by/);
  await page.select('nav select', 'empty.bst');
  assert.doesNotMatch(await text(page, '#about'), /waits_by/);
}

async function explainsAnEmptyRun(page) {
  assert.match(await text(page, '.alert'), /made no GPU call/);
  assert.equal(await text(page, '#about code'), String.raw`true 'two words' 'it'\''s' '' --plain=1`);
  assert.equal((await texts(page, 'canvas')).length, 0);
}

async function drawsChannels(page) {
  assert.match(await text(page, '.graph .at-fault'), /solve_1.*holds up the rest/s);
  assert.match(await text(page, '.graph .channel.full'), /out.*FULL/);
  assert.match(await text(page, '.graph .channel.empty'), /guess.*EMPTY/);
  assert.equal((await texts(page, '.graph .flow')).length, 3);
  await click(page, '.card[data-id=channel-stall] h3');
  assert.ok(await page.evaluate(() => scrollY > 0));
}

async function showsALog(page) {
  assert.match(await tipsAlong(page, 'export', 0.5), /contrast equalizer/);
  assert.match((await column(page, 'filters', 1))[0], /contrast equalizer/);
  assert.match(await text(page, '#tiles'), /computed 2×/);
  assert.match(await text(page, '#tiles h3'), /^(atrous|contrast equalizer).*: 3 tiles/);
  assert.match(await text(page, '.card[data-id=spin-wait] .advice code'), /^backstall run/);
  assert.doesNotMatch(await text(page, 'main'), /`/);
}

async function showsFrames(page) {
  assert.match(await text(page, '.labels'), /Frames[^]*(GL context[^]*CL queue|CL queue[^]*GL context)/);
  assert.match(await text(page, '#frames .heading'), /20 frames at/);
  const all = await shownRange(page);
  await click(page, '#frames tbody tr:last-child button');
  assert.ok((await shownRange(page)).span < all.span / 4);
  assert.match(await tipsAlong(page, 'main thread', CALLS), /SwapBuffers/);
}

async function showsRatesOnOneWindow(page) {
  const titles = await texts(page, '#channels th');
  for (const title of ['Write rate', 'Read rate'])
    assert.deepEqual(await column(page, 'channels', titles.indexOf(title) + 1), ['9.77\u00a0GB/s']);
}

// Each launch uses a buffer. The unit test NeededMemory checks when; pixels are too coarse for that.
async function needsMemoryWhileKernelsRun(page) {
  const {report, runs} = JSON.parse((await texts(page, '#data'))[0]);
  const [{needed}] = runs;
  let time = 0;
  for (let step = 2; step < needed.length; step += 2) {
    if (needed[step - 1] > 0) time += needed[step] - needed[step - 2];
  }
  assert.ok(time / 1e9 >= 0.99 * report.kernels[0].device_s, `memory was needed for only ${time} ns`);
  await (await find(page, '.memory canvas')).hover();
  assert.match(await text(page, '.tooltip'), /held\s+\d+\sB needed/);
}

async function claimsNoNeedForAPart(page) {
  assert.match(await text(page, '#memory .heading'), /not known/);
  assert.doesNotMatch(await text(page, '.memory'), /needed/);
  await (await find(page, '.memory canvas')).hover();
  assert.match(await text(page, '.tooltip'), /held\s+at /);
}

async function fitsAPhone(page) {
  const faults = await page.evaluate(() => {
    const found = document.documentElement.scrollWidth > innerWidth ? ['the page is too wide'] : [];
    const walker = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      for (const {0: word, index} of walker.currentNode.data.matchAll(/\w+/g)) {
        const range = new Range();
        range.setStart(walker.currentNode, index);
        range.setEnd(walker.currentNode, index + word.length);
        if (new Set([...range.getClientRects()].map(({top}) => top)).size > 1)
          found.push(`${word} is broken`);
      }
    }
    for (const head of document.querySelectorAll('th[aria-sort=descending]')) {
      if (head.getBoundingClientRect().right > innerWidth) found.push(`${head.textContent} is out of sight`);
    }
    if (document.querySelector('.links').clientWidth < innerWidth / 2) found.push('the links have no room');
    return found;
  });
  assert.deepEqual(faults, []);
  await click(page, '.links a', 'Findings');
  const [nav, title] = await Promise.all(
    ['nav', '#findings h2'].map(async (each) => (await page.$(each)).boundingBox()),
  );
  assert.ok(title.y >= nav.y + nav.height);
}

async function keepsTheFocus(page) {
  for (const selector of ['.card header button', '#calls th button', '#calls .tally button']) {
    const button = await find(page, selector);
    await button.focus();
    await page.keyboard.press('Enter');
    assert.ok(await button.evaluate((element) => element === document.activeElement), selector);
  }
  assert.ok((await column(page, 'calls', 1)).length > 10);
  await page.keyboard.press('Enter');
  assert.equal((await column(page, 'calls', 1)).length, 10);
}

async function remembersTheTheme(page) {
  for (const theme of ['dark', 'light']) {
    await click(page, 'nav button', 'Switch between light and dark');
    await page.reload();
    assert.equal(await page.$eval('html', ({dataset}) => dataset.theme), theme);
  }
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
  ['both ends of a channel are on one window', 'window', showsRatesOnOneWindow],
  ['memory is needed while kernels run on it', 'sleeps', needsMemoryWhileKernelsRun],
  ['a part of a run does not say what was needed', 'part', claimsNoNeedForAPart],
  ...['merged', 'tiles', 'log', 'cycle'].map((name) => [`${name} fits a phone`, name, fitsAPhone, PHONE]),
  ['Enter on a button keeps the focus', 'tiles', keepsTheFocus],
  ['the theme outlasts a reload', 'empty', remembersTheTheme],
  ['a run without calls', 'empty', explainsAnEmptyRun],
]);
