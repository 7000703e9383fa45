import { appendFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseMoment } from "../../../src/agent/history/moment.js";
import { jobsIn } from "../../harness/agent.js";
import { MiB } from "../../harness/figures.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { fileJobs, HOUR_MS, type MadeUpJob } from "../../harness/history.js";
import { execute, jobgauge } from "../../harness/process.js";

async function historyOf(...madeUp: MadeUpJob[]) {
  const stateDir = scratchFolder();
  const firstEndMs = Date.now() - HOUR_MS;
  await fileJobs(
    stateDir,
    madeUp.map((job, index) => ({ endMs: firstEndMs + index, ...job })),
  );
  const jobs = (...words: string[]) => execute([jobgauge, "jobs", "--state-dir", stateDir, ...words]);
  const firstColumn = async (...words: string[]) =>
    (await jobs("--format", "csv", ...words)).stdout.match(/(?<=\n)[^,]+/g) ?? [];
  return { stateDir, jobs, firstColumn };
}

test("a job is found by each way in which its scheduler spells it", async () => {
  const { firstColumn } = await historyOf(
    { id: "4", arrayId: "3", arrayIndex: 1 },
    { id: "3", arrayId: "3", arrayIndex: 2, name: "align" },
    { id: "30", sluid: "s5K1KKYAYG5D00", name: "align more" },
    { id: "8", heterogeneous: { id: "7", offset: 1 } },
    { id: "9[1].server", scheduler: "pbs" },
    { id: "9[2].server", scheduler: "pbs" },
  );
  const expected = {
    "3": ["3_1", "3_2"],
    "3_2": ["3_2"],
    "4,30": ["3_1", "30"],
    s5K1KKYAYG5D00: ["30"],
    "7": ["7+1"],
    "7+1": ["7+1"],
    "9[]": ["9[1].server", "9[2].server"],
    "9[2]": ["9[2].server"],
    "--name=align": ["3_2"],
  };
  for (const [word, ids] of Object.entries(expected)) expect(await firstColumn(word), word).toEqual(ids);
});

test("a step is shown alone, with its name, and a job or step that is not there is an error", async () => {
  const { stateDir, jobs } = await historyOf({ id: "6", stepNames: { "step 0": "bwa" }, state: "timed-out" });
  expect(await jobsIn(stateDir, "6.batch")).toMatchObject([{ phases: [{ name: "step batch" }] }]);
  expect((await jobs("6.0")).stdout).toMatch(/6 {2}\(timed out\).*step 0: bwa/s);
  expect(await jobs("6.5")).toMatchObject({ code: 1, stderr: expect.stringContaining("job 6 has no step 5") });
  expect(await jobs("6,7")).toMatchObject({ code: 1, stderr: expect.stringContaining("no record of job 7") });
});

test("dates bound the list, and --sort and --limit choose from it", async () => {
  const on = (day: number) => new Date(2026, 0, day, 12).getTime();
  const { firstColumn } = await historyOf(
    { id: "1", endMs: on(10), neededMiB: 10 },
    { id: "2", endMs: on(31), neededMiB: 30 },
    { id: "3", endMs: on(32), neededMiB: 20 },
  );
  expect(await firstColumn("--since", "2026-01-11", "--until", "2026-01-31")).toEqual(["2"]);
  expect(await firstColumn("--since", "2026-01-11", "--until", "9999-12-31")).toEqual(["2", "3"]);
  expect(await firstColumn("--since", "2026-01-01", "--limit", "2")).toEqual(["2", "3"]);
  expect(await firstColumn("--since", "2026-01-01", "--sort", "memory-waste", "--limit", "2")).toEqual(["1", "3"]);
});

test.for(["2026-02-30", "31/01/2026", "7", "2026-01-31T25:00"])("%s is no moment", (text) => {
  expect(() => parseMoment(text, "start")).toThrow("expected a date such as");
});

test("users and accounts are ranked by the memory, the CPUs or the time that they left unused", async () => {
  const done = { state: "completed", timeLimitSeconds: 7200 } as const;
  const { stateDir, firstColumn } = await historyOf(
    { id: "1", ...done, account: "lab", neededMiB: 512 },
    { id: "2", ...done, account: "lab", neededMiB: 512 },
    { id: "3", ...done, account: "zoo", user: "bob", uid: 1001, requestedBytes: 9999 * MiB },
    { id: "4", ...done, account: "zoo", user: "carol", uid: 1002, timeLimitSeconds: 36_000 },
    { id: "5", state: "cancelled", timeLimitSeconds: 999_999, user: "dave", uid: 1003, neededMiB: 1024 },
  );
  for (const [order, first] of Object.entries({ memory: "bob", cpu: "alice", time: "carol" })) {
    expect(await firstColumn("--by-user", "--sort", `${order}-waste`, "--limit", "1"), order).toEqual([first]);
  }
  expect(await jobsIn(stateDir, "--by-account")).toMatchObject([
    { account: "zoo" },
    { account: "lab", jobs: 2, unneededByteSeconds: 1024 * MiB * 3600, idleCpuSeconds: 7200, unusedSeconds: 7200 },
  ]);
});

test("an unknown user is an error, and one who has left is still found", async () => {
  const { jobs, firstColumn } = await historyOf({ id: "1", user: "long-gone" });
  expect(await firstColumn("--user", "long-gone")).toEqual(["1"]);
  expect(await jobs("--user", "alcie")).toMatchObject({ code: 1, stderr: expect.stringContaining('no user "alcie"') });
});

test("a job's name stays text in the table and in CSV", async () => {
  const name = '=1+1,"é"\u001b[2J\n';
  const { jobs, firstColumn } = await historyOf({ id: "1", name });
  expect((await jobs()).stdout).not.toContain("\u001b");
  expect((await jobs("--format", "csv")).stdout).toMatch(/\n1,1,"'=1\+1,""é""[ -~]*",alice,/);
  expect(await firstColumn("--name", name)).toEqual(["1"]);
});

test("neither a row that was cut short nor a missing running folder hides a job", async () => {
  const { stateDir, firstColumn } = await historyOf({ id: "1" }, { id: "1", host: "node02" });
  const index = join(stateDir, "node01/index");
  appendFileSync(join(index, readdirSync(index)[0] ?? ""), '\n["7",17698');
  await fileJobs(stateDir, [{ id: "2" }]);
  rmSync(join(stateDir, "node01/running"), { recursive: true });
  expect(await firstColumn()).toEqual(["1", "2"]);
});
