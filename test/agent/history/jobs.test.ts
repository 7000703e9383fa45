// The state folders here are written as format 1 has them. Every later version must read them.
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { NO_JOB_DETAILS } from "../../../src/core/sampling/summary.js";
import { jobsIn } from "../../harness/agent.js";
import { MiB } from "../../harness/figures.js";
import { needsRoot, scratchFolder } from "../../harness/fixtures.js";
import { execute, jobgauge } from "../../harness/process.js";
import { summaryOf } from "../../harness/summaries.js";

interface Stored {
  id: string;
  host?: string;
  user?: string;
  hoursAgo?: number;
  requested?: number;
  needed: number;
  kills?: number;
}

/** Each job took an hour, with one of its two CPUs busy. */
function stateWith(...jobs: Stored[]): string {
  const stateDir = scratchFolder();
  for (const { id, host = "node01", user = "alice", hoursAgo = 2, requested = 1024, needed, kills } of jobs) {
    const startedAt = new Date(Date.now() - hoursAgo * 3_600_000).toISOString();
    const job = {
      scheduler: "slurm" as const,
      id,
      user,
      ...NO_JOB_DETAILS,
      uid: 1000,
      requestedBytes: requested * MiB,
    };
    const summary = summaryOf([{ mebibytes: needed, kills, endSeconds: 3600 }], { host, startedAt, job });
    summary.cpu = { userSeconds: 3000, systemSeconds: 600 };
    const dir = join(stateDir, host, new Date(Date.parse(startedAt) + 3_600_000).toISOString().slice(0, 10));
    for (const each of [dir, join(stateDir, host, "running")]) mkdirSync(each, { recursive: true });
    writeFileSync(join(stateDir, host, "format"), "1\n");
    writeFileSync(join(dir, `${id}+${startedAt.replace(/[-:]/g, "")}.json`), JSON.stringify(summary));
  }
  return stateDir;
}

const jobs = (stateDir: string, ...words: string[]) => execute([jobgauge, "jobs", "--state-dir", stateDir, ...words]);

test("a job is listed with its request against its need, its CPU efficiency and its kill", async () => {
  const { stdout } = await jobs(
    stateWith({ id: "1", needed: 256 }, { id: "2", needed: 1020, kills: 1, hoursAgo: 1.5 }),
  );
  expect(stdout).toMatch(/ 1 +1h 00m +1h 00m +50% +1.00 GiB +256 MiB +25% +1\n.* ≥1020 MiB +100% +2 {2}\(OOM\)\n/);
});

test("a job's nodes are merged, with the heaviest node's memory and never a sum", async () => {
  const stateDir = stateWith(
    { id: "1", needed: 100 },
    { id: "1", host: "node02", needed: 300 },
    { id: "1", needed: 50, hoursAgo: 30 },
  );
  expect(await jobsIn(stateDir, "1")).toMatchObject([
    { overall: { hostCount: 1, peakNeededBytes: 50 * MiB } },
    {
      host: "node02",
      overall: { hostCount: 2, peakNeededBytes: 300 * MiB, cpuSeconds: 7200, cpuEfficiency: 0.5 },
      nodes: [{ host: "node01" }, { host: "node02" }],
    },
  ]);
  expect((await jobs(stateDir, "1")).stdout).toContain("100 MiB to 300 MiB, imbalance 1.50x; most in node02");
});

test("users are ranked by the memory that they did not need, and a killed job is left out", async (context) => {
  needsRoot(context);
  const stateDir = stateWith(
    { id: "1", needed: 512 },
    { id: "2", user: "bob", requested: 4096, needed: 1024 },
    { id: "3", user: "bob", needed: 1024 },
    { id: "4", requested: 99_999, needed: 10, kills: 1 },
  );
  expect((await jobs(stateDir)).stdout).toMatch(
    /2 +5.0 GiB h +3.0 GiB h +60% +2.0 CPU h +50% +bob\n +1 +1.0 GiB h +0.50 GiB h +50% +1.0 CPU h +50% +alice\n$/,
  );
  expect(await jobsIn(stateDir, "--by-user")).toMatchObject([
    { user: "bob", unneededByteSeconds: 3072 * MiB * 3600 },
    { user: "alice" },
  ]);
  expect(await jobsIn(stateDir, "--user", "bob")).toHaveLength(2);
});

test("the list is of the last week, and an id is looked for in all of history", async () => {
  const stateDir = stateWith({ id: "10.server", needed: 1, hoursAgo: 24 * 30 }, { id: "100.server", needed: 1 });
  const ids = async (...words: string[]) => (await jobsIn(stateDir, ...words)).map(({ overall }) => overall.id);
  expect(await ids()).toEqual(["100.server"]);
  expect(await ids("10")).toEqual(["10.server"]);
  expect(await ids("--since", "40d")).toEqual(["10.server", "100.server"]);
  expect(await jobs(stateDir, "5_0")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no record of job 5_0"),
  });
  expect(await jobs(join(stateDir, "missing"))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--state-dir"),
  });
});

test("a damaged record, a link, a pipe and a newer host's folder are each skipped with a warning", async () => {
  const stateDir = stateWith({ id: "1", needed: 1 }, { id: "2", needed: 1, host: "newer" });
  writeFileSync(join(stateDir, "newer/format"), "3\n");
  const dir = join(stateDir, "node01/2999-01-01");
  mkdirSync(dir);
  writeFileSync(join(dir, "3+29990101T000000.000Z.json"), '{"schema": 1');
  symlinkSync("/etc/passwd", join(dir, "4+29990101T000000.000Z.json"));
  execFileSync("mkfifo", [join(dir, "5+29990101T000000.000Z.json")]);
  const { code, stdout, stderr } = await jobs(stateDir, "--json");
  expect([code, stdout.trim().split("\n").length]).toEqual([0, 1]);
  expect(stderr.match(/warning: skipped/g)).toHaveLength(4);
  expect(stderr).toContain("format 3");
});

test.for(["running", "2001-01-01"])("a folder %s that cannot be listed hides no other day", async (name) => {
  const stateDir = stateWith({ id: "1", needed: 1 });
  const bad = join(stateDir, "node01", name);
  rmSync(bad, { recursive: true, force: true });
  symlinkSync(bad, bad);
  const { stdout, stderr } = await jobs(stateDir, "1", "--json");
  expect(stdout).toContain('"id":"1"');
  expect(stderr).toContain(`skipped ${bad}: `);
});

test("a day that is removed during the search is passed over in silence", async () => {
  const stateDir = stateWith({ id: "1", needed: 1 });
  // Like such a day, a link to nowhere is listed and then cannot be opened.
  symlinkSync("gone", join(stateDir, "node01/2001-01-01"));
  expect(await jobs(stateDir, "1", "--json")).toMatchObject({
    stdout: expect.stringContaining('"id":"1"'),
    stderr: "",
  });
});
