// For the benchmark: prints how long a page takes to open, and a redraw of its timeline, as JSON.

import {setTimeout} from 'node:timers/promises';
import {pathToFileURL} from 'node:url';

import {drawn, launch} from './browser.js';

const REDRAWS = 10;

const browser = await launch();
const page = await browser.newPage();
// The browser's own start-up goes on for a moment, and is not the page's.
await setTimeout(2000);
await page.goto(pathToFileURL(process.argv[2]).href);
await page.waitForFunction(() => document.querySelector('.rows canvas')?.dataset.arrows);
await drawn(page);
const opened = await page.evaluate(() => performance.now());
await page.focus('.timeline');
const start = performance.now();
for (let redraw = 0; redraw < REDRAWS; ++redraw) {
  await page.keyboard.press(redraw % 2 === 0 ? 'w' : 's');
  await drawn(page);
}
console.log(JSON.stringify({open_s: opened / 1000, redraw_s: (performance.now() - start) / 1000 / REDRAWS}));
await browser.close();
