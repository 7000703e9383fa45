// The page, in a real Chromium.
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium, type Page } from "playwright-core";
import { expect, onTestFinished, type TestContext, test } from "vitest";
import { timeLabel } from "../../../src/core/report/html/browser/scales.js";
import { Timeline } from "../../../src/core/report/html/timeline.js";
import { workload } from "../../harness/build-workload.js";
import { needsProgram, scratchFolder } from "../../harness/fixtures.js";
import { execute, jobgauge } from "../../harness/process.js";
import { HOSTILE_NAMES, recordingOf } from "../../harness/recordings.js";

const OOM_RECORDING = join(import.meta.dirname, "../../fixtures", "recordings", "format-1.jgr");

async function open(context: TestContext, file: string, colorScheme: "light" | "dark" = "light") {
  const browser = await chromium.launch({ executablePath: needsProgram(context, "chromium") });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ colorScheme, offline: true });
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url().endsWith(file) || problems.push(`asked for ${request.url()}`));
  await page.goto(`file://${file}`);
  await page.locator("canvas").first().waitFor();
  return { page, problems };
}

async function reportOn(...recordings: (Buffer | string)[]): Promise<string> {
  const folder = scratchFolder();
  const files = recordings.map((recording, index) => {
    if (typeof recording === "string") return recording;
    writeFileSync(join(folder, `rank-${index}`), recording);
    return join(folder, `rank-${index}`);
  });
  const output = join(folder, "report.html");
  expect(await execute([jobgauge, "report", ...files, "--output", output])).toMatchObject({ code: 0 });
  return output;
}

/** How many pixels of a chart have a colour of the theme. */
function pixelsOf(page: Page, chart: number, name: string): Promise<number> {
  return page.evaluate(`{
    const canvas = document.querySelectorAll("canvas")[${chart}];
    const hex = getComputedStyle(canvas).getPropertyValue("--${name}");
    const wanted = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) {
      if (data[at + 3] > 100 && wanted.every((level, channel) => Math.abs(data[at + channel] - level) < 24)) count++;
    }
    count;
  }`);
}

/** The WCAG contrast of an element's text against the page. */
async function contrastOf(page: Page, selector: string): Promise<number> {
  const colours: string[] = await page.evaluate(
    `[getComputedStyle(document.querySelector("${selector}")).color, getComputedStyle(document.body).backgroundColor]`,
  );
  const luminances = colours.map((colour) => {
    const [red = 0, green = 0, blue = 0] = (colour.match(/\d+/g) ?? []).map(
      (level) => ((Number(level) / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  });
  return Math.max(...luminances) / Math.min(...luminances);
}

test.for(["light", "dark"] as const)(
  "in %s it draws memory, CPU, phases and the kill, legibly and offline",
  async (scheme, context) => {
    const { page, problems } = await open(context, await reportOn(OOM_RECORDING), scheme);
    for (const name of ["needed", "charged", "alarm", "strip"]) {
      await expect.poll(() => pixelsOf(page, 0, name), { message: name }).toBeGreaterThan(200);
    }
    expect(await pixelsOf(page, 1, "cpu")).toBeGreaterThan(200);
    for (const selector of ["h1", "dt", "td", "td button", ".oom h2", "figcaption"]) {
      expect(await contrastOf(page, selector), selector).toBeGreaterThan(4.5);
    }
    const ground = await page.evaluate("getComputedStyle(document.body).backgroundColor");
    expect(ground === "rgb(255, 255, 255)").toBe(scheme === "light");
    expect(await page.locator(".oom").innerText()).toMatch(/OUT OF MEMORY.*"solve".*MiB heap.*lower bound/s);
    expect(problems).toEqual([]);
  },
);

test("dragging and choosing a phase zoom in, and a double click or the button zooms out", async (context) => {
  const steps = ["mark load", "mark solve", "mark write", undefined].map((mark, index) => ({
    mebibytes: 10 * index,
    mark,
  }));
  const { page, problems } = await open(context, await reportOn(recordingOf(steps).bytes));
  const range = async () => (await page.getByRole("status").innerText()).match(/[\d.]+/g)?.map(Number);
  expect(await range()).toEqual([0, 4]);

  const box = (await page.locator(".u-over").first().boundingBox()) ?? { x: 0, y: 0, width: 0 };
  await page.mouse.move(box.x + box.width / 4, box.y + 50);
  await page.mouse.down();
  await page.mouse.move(box.x + (box.width * 5) / 8, box.y + 50, { steps: 5 });
  await page.mouse.up();
  expect(await range()).toEqual([expect.closeTo(1, 1), expect.closeTo(2.5, 1)]);
  await page.mouse.move(box.x + box.width / 3, box.y + 50);
  await expect.poll(() => page.locator(".u-legend").first().innerText()).toMatch(/charged\s*20 MiB\s*needed\s*10 MiB/);

  await page.mouse.dblclick(box.x + 50, box.y + 50);
  expect(await range()).toEqual([0, 4]);
  await page.getByRole("button", { name: "solve" }).click();
  expect(await range()).toEqual([1.95, 3.05]);
  await page.getByRole("button", { name: "Whole run" }).click();
  expect(await range()).toEqual([0, 4]);
  expect(problems).toEqual([]);
});

test("hostile names are text in the page that run writes", async (context) => {
  const file = join(scratchFolder(), "run.html");
  await execute([jobgauge, "run", "--html", file, "--", workload, ...HOSTILE_NAMES.map((name) => `mark:${name}`)]);
  const { page, problems } = await open(context, file);
  expect(await page.locator("td button").allInnerTexts()).toEqual([HOSTILE_NAMES[0], "=1+1", '\\x1b[31m"red",\\x9b2J']);
  expect(await page.locator("img").count()).toBe(0);
  expect(problems).toEqual([]);
});

test.for(["--html", "--record"])(
  "the page of %s stacks a pipe's programs, and draws its writes",
  async (flag, context) => {
    const folder = scratchFolder();
    for (const name of ["align", "order"]) copyFileSync(workload, join(folder, name));
    const script = "./align take:60 spin:700 write:20:file say:done | ./order take:30 spin:300 wait";
    await execute([jobgauge, "run", flag, "out.html", "--", "sh", "-c", script], { cwd: folder });
    const file = join(folder, "out.html");
    const { page, problems } = await open(context, flag === "--html" ? file : await reportOn(file));
    const legends = await page.locator(".u-legend").allInnerTexts();
    expect(legends.slice(0, 3)).toEqual([
      expect.stringMatching(/order.*align.*needed/s),
      expect.stringMatching(/order.*align.*CPUs busy/s),
      expect.stringContaining("written to disk"),
    ]);
    expect(await page.locator("dl").innerText()).toContain(script);
    expect(problems).toEqual([]);
  },
);

test("an axis that reaches a minute has one style of time", () => {
  expect([0, 30, 90].map((seconds) => timeLabel(seconds, 30, 90))).toEqual(["0:00:00", "0:00:30", "0:01:30"]);
  expect(timeLabel(30, 10, 50)).toBe("30 s");
});

test("of many parts, the one that ran out is unfolded, and another is drawn when it is opened", async (context) => {
  const ranks = [1, 2, 3, 4].map((rank) => recordingOf([{ mebibytes: rank }]).bytes);
  const { page, problems } = await open(context, await reportOn(...ranks, OOM_RECORDING));
  expect(await page.locator("section").first().locator("> table").first().locator("tbody tr").count()).toBe(5);
  expect(await page.locator("details[open] .oom").count()).toBe(1);
  expect(await page.locator("canvas").count()).toBe(3);
  // The first chart has the time, and a curve for each part.
  expect(await page.locator(".merged .u-series").count()).toBe(6);
  await page.locator("summary").first().click();
  await expect.poll(() => page.locator("canvas").count()).toBe(5);
  expect(problems).toEqual([]);
});

test("a long run is drawn from a bounded number of points that keep a spike of one sample", () => {
  const timeline = new Timeline(1000);
  const seconds = Float64Array.from({ length: 500_000 }, (_, tick) => tick / 1000);
  const bytes = seconds.map((_, tick) => (tick === 123_456 ? 900 : 100));
  timeline.addSeries({
    seconds,
    peakNeededBytes: bytes,
    lastNeededBytes: bytes,
    peakChargedBytes: null,
    lastChargedBytes: null,
    cpuSeconds: null,
  });
  const points = timeline.detailedPoints(recordingOf([{ mebibytes: 1 }]).summary, true);
  expect(points.length).toBeGreaterThan(400);
  expect(points.length).toBeLessThanOrEqual(1000);
  expect(points.filter(({ neededBytes }) => neededBytes === 900)).toMatchObject([
    { seconds: expect.closeTo(124, -0.5) },
  ]);
});
