import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { type Samples, watch } from "../../src/api/index.js";
import { workload } from "../harness/build-workload.js";
import { expectMiB, expectNeeded, MiB, phaseOf } from "../harness/figures.js";
import { HOLD } from "../harness/holding.js";
import { execute, Running } from "../harness/process.js";

test("a program can mark its own phases", async () => {
  const gauge = watch({ pid: process.pid });
  gauge.mark("idle");
  gauge.mark("load");
  gauge.begin("fill");
  const buffer = Buffer.alloc(200 * MiB, 1);
  gauge.end("fill");
  const summary = await gauge.stop();

  expect(summary.phases.map((phase) => phase.name)).toEqual(["idle", "load", "fill"]);
  const { memory } = phaseOf(summary, "fill");
  expectMiB(memory.peakNeededBytes - memory.startNeededBytes, buffer.length / MiB, 0.1);
});

test("several watches run at once, each at its own rate, and each ends with its process", async () => {
  const cases = [1, 5, 20].map((intervalMs, index) => {
    const size = 40 * (index + 1);
    // The memory comes after the first reading and goes before the last, so only a tick can see it.
    const running = new Running([workload, "wait", `take:${size}`, "wait", "free"]);
    const batches: Samples[] = [];
    const gauge = watch({ pid: running.pid, intervalMs, onSamples: (samples) => batches.push(samples) });
    running.type("\n");
    return { size, running, intervalMs, gauge, batches };
  });
  for (const { size, running, intervalMs, gauge, batches } of cases) {
    await expect.poll(() => batches.at(-1)?.neededBytes.at(-1)).toBeGreaterThan((size - 1) * MiB);
    await expect.poll(() => batches.flatMap(({ seconds }) => [...seconds]).length).toBeGreaterThan(12);
    await running.finish();
    const summary = await gauge.wait();
    expectNeeded(summary, size);

    const { ticks, missed } = summary.sampling;
    const lastTickSeconds = batches.flatMap(({ seconds }) => [...seconds]).at(-2) ?? Number.NaN;
    expect(ticks + missed).toBeGreaterThanOrEqual((lastTickSeconds * 1000) / intervalMs - 2);
    expect(ticks + missed).toBeLessThanOrEqual((summary.wallSeconds * 1000) / intervalMs + 1);
    expect(ticks).toBeGreaterThan(10);
  }
});

test("a signal stops the watch, after which marks do nothing and the summary stays", async () => {
  const controller = new AbortController();
  const gauge = watch({ pid: process.pid, signal: controller.signal });
  gauge.mark("before");
  controller.abort();
  gauge.mark("after");
  const summary = await gauge.wait();
  expect(summary.phases.map((phase) => phase.name)).toEqual(["before"]);
  expect(await gauge.stop()).toBe(summary);
});

test("when more is sampled than can be held while the event loop is blocked, the peak survives", async () => {
  const running = new Running([workload, "take:50", ...HOLD]);
  await running.until("held");
  const batches: Samples[] = [];
  // At this rate the buffer holds 1,024 samples, and each mark is one.
  const gauge = watch({ pid: running.pid, intervalMs: 1000, onSamples: (samples) => batches.push(samples) });
  for (let count = 0; count < 3000; count++) gauge.mark("again");
  const summary = await gauge.stop();

  expect(summary.phases).toHaveLength(3000);
  expect(batches.map((batch) => batch.seconds.length <= 1024)).toEqual([true]);
  expect(Math.max(...(batches[0]?.neededBytes ?? []))).toBe(summary.memory.peakNeededBytes);
});

test("no descriptor or thread outlasts a watch", async () => {
  const count = () => ["fd", "task"].map((folder) => readdirSync(`/proc/self/${folder}`).length);
  // A thread that looks at files ends a little after its watch, and a process that reads nothing starts none.
  const idle = new Running([workload, ...HOLD]);
  await idle.until("held");
  await watch({ pid: idle.pid }).stop();
  const threads = async () => (await execute(["ps", "-L", "-o", "comm=", String(process.pid)])).stdout;
  await expect.poll(threads).not.toMatch(/jobgauge-(census|files|rollup)/);
  const before = count();
  for (let round = 0; round < 50; round++) await watch({ pid: process.pid }).stop();
  expect(() => watch({ pid: 2 ** 31 - 1 })).toThrow(/cannot read process/);
  await expect.poll(count).toEqual(before);
});

test.for([
  [{}, "BAD_OPTION", /exactly one of pid, cgroup and job/],
  [{ pid: 1, cgroup: "/" }, "BAD_OPTION", /exactly one/],
  [{ pid: "1" }, "BAD_OPTION", /pid: expected a process id, but got '1'/],
  [{ pid: 2 ** 31 - 1 }, "TARGET_NOT_FOUND", /process 2147483647: No such process/],
  [{ cgroup: "/no/such/cgroup" }, "TARGET_NOT_FOUND", /no cgroup at \/no\/such\/cgroup/],
  [{ cgroup: "/usr" }, "TARGET_NOT_FOUND", /\/usr is not a cgroup/],
] as const)("watch(%j) throws %s", ([options, code, message]) => {
  // @ts-expect-error The arguments are wrong on purpose.
  expect(() => watch(options)).toThrow(expect.objectContaining({ code, message: expect.stringMatching(message) }));
});
