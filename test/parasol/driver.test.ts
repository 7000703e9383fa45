import { chmodSync, existsSync, mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { JobOptions } from "../../src/api/parasol.js";
import { GiB, MiB } from "../../src/base/units.js";
import { root } from "../harness/build-workload.js";
import { exits, gated, noted, test } from "./site.js";

test("jobs are held back by their CPUs, and those that end or are killed give theirs back", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const driver = await site.driver({ maxCpus: 3 });
  await driver.submit({ id: "a", command: gated("a", "go-a"), cpus: 2 });
  await driver.submit({ id: "b", command: gated("b") });
  await driver.submit({ id: "c", command: gated("c"), cpus: 2 });
  await driver.submit({ id: "d", command: gated("d") });
  await driver.submit({ id: "e", command: noted("e") });
  await site.started("a", "b");
  expect(await site.cluster.listed()).toHaveLength(2);
  expect(await driver.issued()).toEqual(["a", "b", "c", "d", "e"]);

  site.write("go-a");
  await site.started("a", "b", "c");
  expect(await site.cluster.listed()).toHaveLength(2);
  expect(await driver.kill(["a", "b", "e"])).toEqual(["b", "e"]);
  await site.started("a", "b", "c", "d");
  site.write("go");
  expect(await exits(driver)).toEqual(["a 0", "c 0", "d 0"]);
  expect(await driver.issued()).toEqual([]);
  expect(site.warnings).toEqual([]);
});

test("with a maximum of one CPU, jobs run in turn and none waits for the hub's own heartbeat", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const driver = await site.driver({ maxCpus: 1 });
  for (const id of "abcd") await driver.submit({ id, command: `mkdir alone && ${noted(id)} && rmdir alone` });
  // The hub plans every 15 s, so without a ping these would take a minute.
  for (const id of "abcd") expect(await driver.next({ timeoutMs: 10_000 })).toMatchObject({ id, exit: { code: 0 } });
});

test("running jobs are listed with their run times, and queued ones are not", async ({ expect, startSite }) => {
  const site = await startSite(1);
  const driver = await site.driver();
  const before = Date.now();
  await driver.submit({ id: "a", command: gated("a") });
  await site.started("a");
  await driver.submit({ id: "b", command: noted("b") });
  expect(await driver.next({ timeoutMs: 300 })).toBeNull();

  const running = await driver.running();
  expect(running).toMatchObject([{ id: "a", host: "localhost" }]);
  expect(running[0]?.runSeconds).toBeGreaterThan(0.29);
  expect(running[0]?.runSeconds).toBeLessThanOrEqual((Date.now() - before) / 1000);
  expect(await driver.kill(["b"])).toEqual(["b"]);
  expect(await site.cluster.listed()).toHaveLength(1);
  site.write("go");
  expect(await exits(driver)).toEqual(["a 0"]);
  expect(await driver.running()).toEqual([]);
  expect(site.starts()).toEqual(["a"]);
});

test("each size is a batch of its own, so a large job does not change how small ones are scheduled", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const driver = await site.driver();
  for (const id of "abc") await driver.submit({ id, command: gated(id), memoryBytes: 100 * MiB });
  await site.started("a", "b", "c");
  await driver.submit({ id: "large", command: noted("large"), memoryBytes: 2 * GiB, cpus: 4 });
  await driver.submit({ id: "d", command: gated("d"), memoryBytes: 200 * MiB });
  await expect.poll(() => site.cluster.listed()).toHaveLength(5);
  expect(site.starts()).not.toContain("large");
  site.write("go");
  expect(await exits(driver)).toEqual(["a 0", "b 0", "c 0", "d 0", "large 0"]);
});

test("an id is one job: submitting it again does nothing, unless it was killed", async ({ expect, startSite }) => {
  const site = await startSite();
  const driver = await site.driver();
  const job = { id: "a", command: gated("a") };
  await Promise.all([driver.submit(job), driver.submit(job)]);
  await site.started("a");
  await expect(driver.submit({ id: "a", command: "true" })).rejects.toThrow("with another command");
  await driver.kill(["a"]);
  site.write("go");
  await driver.submit(job);
  const [first, second] = await Promise.all([driver.next(), driver.next()]);
  expect([first?.id, second]).toEqual(["a", null]);
  await driver.submit(job);
  expect(await driver.issued()).toEqual([]);
  expect(site.starts()).toEqual(["a", "a"]);
});

test("a request that cannot be met, or makes no sense, is refused before the hub hears of it", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const driver = await site.driver({ maxCpus: 2 });
  const refusals: [Partial<JobOptions> & Record<string, unknown>, string, string][] = [
    [
      { memoryBytes: 100 * GiB },
      "REQUEST_REFUSED",
      "no machine has 1 CPU and 100 GiB: the most with 1 CPU is 2.00 GiB",
    ],
    [{ cpus: 64 }, "REQUEST_REFUSED", "the most is 4 CPUs"],
    [{ cpus: 3 }, "REQUEST_REFUSED", "can never fit in maxCpus 2"],
    [{ memoryBytes: 4 }, "BAD_OPTION", "at least 16 MiB"],
    [{ command: " " }, "BAD_OPTION", "command: expected"],
    [{ command: [] }, "BAD_OPTION", "command: expected"],
    [{ command: "a\0b" }, "BAD_OPTION", "command: expected"],
    [{ command: "x".repeat(200_000) }, "BAD_OPTION", "102400 bytes at most"],
    [{ env: { "A=B": "c" } }, "BAD_OPTION", "env: expected"],
    [{ ram: 1 }, "BAD_OPTION", 'there is no option "ram"'],
  ];
  for (const [job, code, text] of refusals) {
    const message = expect.stringContaining(text);
    await expect(driver.submit({ command: "true", ...job })).rejects.toMatchObject({ code, message });
  }
  await expect(driver.kill(["nobody"])).rejects.toThrow("there is no job nobody");
  expect(await driver.issued()).toEqual([]);
  expect(await site.cluster.listed()).toEqual([]);
});

test("a folder is private, has one driver, and has a name that the hub can bear", async ({ expect, startSite }) => {
  const site = await startSite();
  for (const [name, text] of [
    ["a b", "white space"],
    ["a\nb", "white space"],
    ["$JOB_ID", "would replace"],
    ["deep/".repeat(70), "over 300 bytes"],
  ] as const) {
    await expect(site.driver({ dir: join(site.dir, name) })).rejects.toThrow(text);
  }
  expect(existsSync(site.dir)).toBe(false);
  await expect(site.driver({ program: "no-such-parasol" })).rejects.toMatchObject({ code: "PROGRAM_NOT_FOUND" });

  mkdirSync(site.dir);
  chmodSync(site.dir, 0o777);
  await expect(site.driver()).rejects.toMatchObject({ code: "STATE_UNUSABLE" });
  chmodSync(site.dir, 0o755);
  const driver = await site.driver();
  expect(statSync(site.runFolder).mode & 0o777).toBe(0o700);
  await expect(site.driver()).rejects.toMatchObject({ code: "STATE_LOCKED" });

  const waiting = driver.next({ timeoutMs: 600_000 });
  await driver.close();
  expect(await waiting).toBeNull();
  await expect(driver.submit({ command: "true" })).rejects.toMatchObject({ code: "ABORT_ERR" });
  await expect(driver.running()).rejects.toMatchObject({ code: "ABORT_ERR" });
});

test("a folder that is taken from under the driver is an error with a code of ours", async ({ expect, startSite }) => {
  const site = await startSite();
  const driver = await site.driver({ heartbeatMs: 60_000 });
  await driver.submit({ id: "a", command: gated("a") });
  await site.started("a");
  rmSync(site.runFolder, { recursive: true });
  const unusable = { status: "rejected", reason: { code: "STATE_UNUSABLE" } };
  const calls = [driver.running(), driver.kill(["a"]), driver.next()];
  expect(await Promise.allSettled(calls)).toMatchObject([unusable, unusable, unusable]);
});

test("the longest path that a folder may have reaches the node whole", async ({ expect, startSite }) => {
  const site = await startSite();
  const driver = await site.driver({ dir: `${site.dir}/${"d".repeat(100)}/`.padEnd(300, "e") });
  await driver.submit({ id: "a", command: "true" });
  expect(await exits(driver)).toEqual(["a 0"]);
});

test("a program that requires the package stays alive for its jobs, and no longer", async ({ expect, startSite }) => {
  const site = await startSite();
  const { dir, cluster } = site;
  const script = `require("jobgauge/parasol").openDriver(${JSON.stringify({ dir, program: cluster.program })})
    .then(async (driver) => console.log(await driver.submit({ id: "a", command: "exit 7" }), (await driver.next()).exit.code))`;
  expect(await site.execute([process.execPath, "-e", script], root).finished).toMatchObject({
    code: 0,
    stdout: "a 7\n",
  });
});
