// The page in headless Chromium. tests/report/page.rs writes the pages into PAGES and runs this.
//
// In full.html two waves of 4,416 cycles run one after the other. Each goes 10 times round a loop of 440 cycles, in
// which it waits 100 cycles for one load and then 300 for another.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const { PAGES, KERNEL, PATH } = process.env;
const executablePath = PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });

const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, colorScheme: "dark" });
const seen = [];
page.on("console", (message) => seen.push(message.text()));
page.on("pageerror", (error) => seen.push(error.stack));
page.on("dialog", (dialog) => seen.push(dialog.message()));
page.on("request", (request) => seen.push(request.url()));

/** Runs `use` on a page, which must log nothing and ask for nothing but itself. */
function pageTest(name, file, use) {
  return test(name, async () => {
    const url = pathToFileURL(join(PAGES, file)).href;
    seen.length = 0;
    await page.goto(url);
    await page.waitForSelector("canvas[data-view], #timeline-note:not(:empty)");
    await use();
    assert.deepEqual(seen, [url]);
  });
}

const selected = (list = "instructions") => page.textContent(`#${list} [aria-selected=true] .text`);

/** The first and last cycles in view, once the next frame is drawn. */
async function view() {
  await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
  return (await page.getAttribute("#timeline", "data-view")).split(" ").map(Number);
}

/** The place of a cycle in the first lane, `down` pixels from its top. The lane's scopes take 22. */
async function at(cycle, down = 28) {
  const [[from, to], box] = [await view(), await page.locator("#timeline").boundingBox()];
  return [box.x + 84 + ((box.width - 94) * (cycle - from)) / (to - from), box.y + 104 + down];
}

async function pixel(cycle) {
  const read = ([x, y]) => {
    const canvas = document.getElementById("timeline");
    const { left, top } = canvas.getBoundingClientRect();
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, Math.round(left - x), Math.round(top - y));
    return [...copy.getImageData(0, 0, 1, 1).data];
  };
  return page.evaluate(read, await at(cycle));
}

await pageTest("it opens on the costliest wait, with arrows to its loads", "full.html", async () => {
  assert.equal(await page.textContent(".hero b"), "4,416");
  assert.equal(await selected(), "s_waitcnt vmcnt(0) lgkmcnt(0)");
  assert.match(await selected("source-lines"), /s_waitcnt vmcnt\(0\)/);
  assert.equal(await page.locator(".arrow").count(), 2);
  const awaited = await page.locator(".awaited b").allTextContents();
  assert.deepEqual(awaited, ["global_load_b64", "ds_load_b32"]);
  assert.match(await page.getAttribute(".roofline", "aria-label"), /0.6 TFLOP\/s at 2 FLOP a byte/);
});

await pageTest("names and sources stay text", "full.html", async () => {
  assert.equal(await page.textContent("h1"), KERNEL);
  assert.ok((await page.title()).startsWith(KERNEL));
  assert.ok((await page.textContent("#source-lines")).includes('; </script><!-- "q",'));
  await page.mouse.move(...(await at(2000, 5)));
  assert.equal(await page.textContent("#tooltip b"), KERNEL);
  assert.equal(await page.locator("img").count(), 0);
});

await pageTest("a click on the timeline or the source goes to the instruction", "full.html", async () => {
  await page.mouse.click(...(await at(80)));
  assert.equal(await selected(), "s_waitcnt vmcnt(1)");
  await page.mouse.move(...(await at(300)));
  assert.match(await page.textContent("#tooltip"), /waiting for memory: 300 cycles.*› fetch/);
  await page.click("#source-lines .row:has-text('v_add_f32')");
  assert.match(await selected(), /^v_add_f32/);
  await page.click("#instructions .row:has-text('ds_load_b32')");
  assert.match(await page.textContent("#detail"), /75% bank conflicts/);
});

await pageTest("the wheel zooms about the pointer, and a drag pans", "full.html", async () => {
  assert.deepEqual(await view(), [0, 8836]);
  const [x, y] = await at(2000);
  await page.mouse.move(x, y);
  await page.mouse.wheel(0, -600);
  await page.waitForSelector("canvas:not([data-view='0 8836'])");
  const [from, to] = await view();
  assert.ok(to - from < 2000 && Math.abs((await at(2000))[0] - x) < 8, `${from} ${to}`);
  await page.mouse.move(...(await at(2000)));
  await page.mouse.down();
  await page.mouse.move(...(await at(2300)), { steps: 3 });
  await page.mouse.up();
  assert.ok(Math.abs((await view())[0] - (from - 300)) < 5);
  await page.click("#zoom-fit");
  assert.deepEqual(await view(), [0, 8836]);
});

await pageTest("search goes through the assembly and then the source", "full.html", async () => {
  await page.keyboard.press("/");
  await page.keyboard.type("GLOBAL_load");
  assert.equal(await page.textContent("#matches"), "1 of 4");
  assert.match(await selected(), /^global_load_b32/);
  await page.keyboard.press("Enter");
  assert.match(await selected(), /^global_load_b64/);
  assert.equal(await page.locator("mark").count(), 4);
  await page.keyboard.type("((");
  assert.equal(await page.textContent("#matches"), "no match");
});

await pageTest("it works by keyboard", "full.html", async () => {
  await page.keyboard.press("n");
  assert.equal(await selected(), "s_waitcnt vmcnt(1)");
  await page.keyboard.press("l");
  await page.press("#instructions", "ArrowDown");
  assert.match(await selected(), /^global_load_b64/);
  await page.keyboard.press("Enter");
  const [from, to] = await view();
  assert.equal(to - from, 600);
  for (let step = 0; step < 2; step++) await page.press("#timeline", "ArrowRight");
  assert.match(await selected(), /^ds_load_b32/);
  await page.keyboard.press("s");
  await page.keyboard.press("d");
  const [later, end] = await view();
  assert.ok(later > from && Math.abs(end - later - 900) <= 1, `${later} ${end}`);
});

await pageTest("it follows the system's colours until told otherwise", "full.html", async () => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.deepEqual([await background(), await pixel(300)], ["rgb(11, 14, 20)", [242, 96, 76, 255]]);
  await page.keyboard.press("t");
  assert.deepEqual([await background(), await pixel(300)], ["rgb(238, 240, 244)", [232, 80, 60, 255]]);
});

await pageTest("without code there is still a timeline", "no-code.html", async () => {
  assert.match(await page.textContent(".missing"), /code object 3 is missing/);
  await page.mouse.click(...(await at(300, 5)));
  await page.mouse.move(...(await at(320, 5)));
  assert.match(await page.textContent("#tooltip"), /300 cycles/);
});

await pageTest("without waves it says so", "no-waves.html", async () => {
  assert.match(await page.textContent("#timeline-note"), /no wave was traced/);
  for (const key of ["n", "l", "w", "d", "0", "t"]) await page.keyboard.press(key);
});

await browser.close();
