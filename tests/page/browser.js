// Opens pages as someone would who got one by mail: from a file, with no network.

import assert from 'node:assert/strict';
import test from 'node:test';
import {pathToFileURL} from 'node:url';
import puppeteer from 'puppeteer-core';

export const DESKTOP = {width: 1366, height: 768};
export const PHONE = {width: 400, height: 768};
export const isFirefox = Boolean(process.env.FIREFOX) && !process.env.CHROMIUM;

/** Starts the browser at the path $CHROMIUM, or else the one at $FIREFOX. */
export function launch() {
  if (isFirefox) {
    return puppeteer.launch({
      browser: 'firefox',
      executablePath: process.env.FIREFOX,
      defaultViewport: DESKTOP,
      extraPrefsFirefox: {'ui.prefersReducedMotion': 1, 'network.dns.disabled': true},
    });
  }
  return puppeteer.launch({
    executablePath: process.env.CHROMIUM,
    defaultViewport: DESKTOP,
    pipe: true,
    // The sandbox cannot start as root or in most containers, and the pages are the tests' own.
    args: ['--disable-gpu', '--no-sandbox', '--force-prefers-reduced-motion'],
  });
}

export function drawn(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}

/**
 * Runs checks, each on a page of the folder $PAGES. No page may fail, complain or fetch anything.
 * A check is a title, the page's name, a function of Puppeteer's page and, if it likes, a viewport.
 */
export function checkPages(checks) {
  test('pages', async (suite) => {
    const browser = await launch();
    try {
      // Firefox's first tab leaves the focus in the address bar, and Enter then presses no button.
      const page = await browser.newPage();
      page.setDefaultTimeout(20000);
      if (!isFirefox) await page.setOfflineMode(true);
      const trouble = [];
      page.on('pageerror', (error) => trouble.push(error.message));
      page.on('console', (message) => trouble.push(message.text()));
      page.on('dialog', (dialog) => trouble.push('a dialog') && dialog.dismiss());
      page.on('request', (request) => {
        if (!request.isNavigationRequest() && !request.url().startsWith('data:')) trouble.push(request.url());
      });
      for (const [title, name, check, viewport = DESKTOP] of checks) {
        await suite.test(title, async () => {
          // Opening the same file again would keep its scroll position.
          await page.goto('about:blank');
          await page.setViewport(viewport);
          await page.goto(pathToFileURL(`${process.env.PAGES}/${name}.html`).href);
          // In Firefox, a key presses no button of a page that lacks the window's focus.
          await page.bringToFront();
          await drawn(page);
          await check(page);
          assert.deepEqual(trouble.splice(0), []);
        });
      }
    } finally {
      await browser.close();
    }
  });
}

/** The text of the first match, as it is shown. */
export function text(page, selector) {
  return page.$eval(selector, (element) => element.innerText ?? element.textContent);
}

/** The texts of all matches, shown or not. */
export function texts(page, selector) {
  return page.$$eval(selector, (elements) => elements.map((element) => element.textContent));
}

export function column(page, section, number) {
  return texts(page, `#${section} tbody td:nth-child(${number})`);
}

/** The first match whose text or label holds these words, scrolled to the middle of the window. */
export async function find(page, selector, words = '') {
  const handle = await page.evaluateHandle(
    (all, part) => {
      const found = [...document.querySelectorAll(all)].find((element) =>
        `${element.textContent}\n${element.getAttribute('aria-label') ?? ''}`.includes(part),
      );
      found?.scrollIntoView({block: 'center', inline: 'nearest'});
      return found;
    },
    selector,
    words,
  );
  assert.ok(handle.asElement(), `there is no ${selector} with "${words}"`);
  await drawn(page);
  return handle;
}

export async function click(page, selector, words = '') {
  await (await find(page, selector, words)).click();
  await drawn(page);
}

/** The stretch of time that the timeline shows. */
export async function shownRange(page) {
  const {begin, end} = await page.$eval('.range', ({dataset}) => ({...dataset}));
  return {begin: Number(begin), span: end - begin};
}

/** The tooltips along a line across the timeline, at a share of the height of a track. */
export async function tipsAlong(page, track, share) {
  const {y, height} = await (await find(page, '.labels .label', track)).boundingBox();
  return page.$eval(
    '.rows canvas',
    (canvas, clientY) => {
      const {left, right} = canvas.getBoundingClientRect();
      const tips = new Set();
      for (let clientX = left; clientX < right; clientX += 3) {
        canvas.dispatchEvent(new PointerEvent('pointermove', {clientX, clientY}));
        tips.add(document.querySelector('.tooltip:not([hidden])')?.innerText);
      }
      return [...tips].join('\n');
    },
    y + share * height,
  );
}
