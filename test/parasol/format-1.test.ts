// The fixture stands for what users have stored. It is never made again, and every version must carry on from it.
import { appendFileSync, chmodSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { jobgauge } from "../harness/process.js";
import { drain, resultsIn, type Site, test } from "./site.js";

const FIXTURE = join(import.meta.dirname, "../fixtures/parasol/format-1");

function restore(site: Site): Site {
  cpSync(join(FIXTURE, "batch"), site.dir, { recursive: true });
  chmodSync(site.dir, 0o700);
  return site;
}

test("a run of format 1 is carried on from where it was cut off", async ({ expect, startSite }) => {
  const site = restore(await startSite());
  const command = [jobgauge, "parasol", "run", join(FIXTURE, "jobs.txt"), "--dir", site.dir, "--heartbeat=300ms"];
  const results = resultsIn(await site.execute([...command, "--json"], "/").finished);
  expect(results).toMatchObject([
    { exit: { code: 0 }, earlier: true, startedAt: new Date(1_798_206_842_596).toISOString() },
    { exit: { code: 3 }, earlier: true, cpu: { userSeconds: 0.000909 } },
    { exit: { code: 0 }, earlier: false, wallSeconds: 5.005, memory: { peakResidentBytes: 1640 * 1024 } },
    { exit: { code: 0 }, losses: 1 },
    { exit: { code: 0 }, losses: 0 },
  ]);
  expect(results.map(({ log }) => readFileSync(log, "utf8"))).toEqual(["reported\n", "", "", "", "held back\n"]);
});

test.for([
  ["the launcher", {}],
  ["sh alone", { launcher: "/no/such/jobgauge" }],
] as const)("%s runs a job file of format 1, and no later one", async ([, options], { expect, startSite }) => {
  const site = await startSite();
  await site.driver(options);
  const run = async (attempt: string, format: string): Promise<number | null> => {
    const words = [format, "300", site.cwd, join(site.cwd, attempt), "A=b c", "--", "printenv", "A"];
    writeFileSync(join(site.runFolder, "jobs", attempt), `${words.join("\0")}\0`);
    return (await site.execute(["sh", "wrapper.sh", attempt], site.runFolder).finished).code;
  };
  expect(await run("1.1", "1")).toBe(0);
  expect(await run("2.1", "2")).toBeGreaterThan(0);
  expect([site.lines("1.1"), site.lines("2.1")]).toEqual([["b c"], []]);
});

test("the wrapper.sh of a format 1 folder still reaches the wrapper through the jobgauge command", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  await site.driver();
  const words = ["1", "300", site.cwd, join(site.cwd, "log"), "--", "true"];
  writeFileSync(join(site.runFolder, "jobs/1.1"), `${words.join("\0")}\0`);
  // Jobs that were queued before an upgrade make this very call.
  expect((await site.execute(["./launcher", "--for-parasol", "1.1"], site.runFolder).finished).code).toBe(0);
  expect(readFileSync(join(site.runFolder, "ended/1.1"), "utf8")).toMatch(/ status=0 .* residentKiB=[1-9]/);
});

test("half a line at the end of the event log is dropped", async ({ expect, startSite }) => {
  const site = restore(await startSite());
  appendFileSync(join(site.runFolder, "ledger.jsonl"), '{"event":"ended","id":"gpQ');
  const driver = await site.driver();
  expect(await drain(driver)).toHaveLength(3);
  await driver.close();
  expect(await (await site.driver()).finished()).toHaveLength(5);
});

test("a damaged event log or a later format is refused, and left as it is", async ({ expect, startSite }) => {
  const site = restore(await startSite());
  const eventLog = join(site.runFolder, "ledger.jsonl");
  const damaged = readFileSync(eventLog, "utf8").replace('"ending"', "\0\0\0");
  writeFileSync(eventLog, damaged);
  const message = expect.stringMatching(/line 6 of .*ledger/);
  await expect(site.driver()).rejects.toMatchObject({ code: "STATE_UNUSABLE", message });

  const journal = join(site.dir, "batch.json");
  const original = readFileSync(journal, "utf8");
  writeFileSync(journal, '{"format":2,"state":{}}');
  await expect(site.driver({ fresh: true })).rejects.toMatchObject({ code: "FORMAT_TOO_NEW" });
  expect(readFileSync(eventLog, "utf8")).toBe(damaged);

  writeFileSync(journal, original);
  expect(await (await site.driver({ fresh: true })).finished()).toEqual([]);
});
