import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { HostIndex } from "../../../src/agent/history/host-index.js";
import { Retention } from "../../../src/agent/history/retention.js";
import { jobsIn, TestNode } from "../../harness/agent.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { fileJobs, HOUR_MS } from "../../harness/history.js";

/** One call of the file system can be made to fail beneath one folder, as on a troubled file server. */
const failing = vi.hoisted(() => ({ call: "", dir: "", error: new Error("unset") }));
vi.mock("node:fs/promises", async (original) => {
  const real = await original<typeof import("node:fs/promises")>();
  const unreliable = (call: "readdir" | "rm") => async (path: string, options?: object) => {
    if (call === failing.call && path.startsWith(failing.dir)) throw failing.error;
    return Reflect.apply(real[call], real, [path, options]);
  };
  return { ...real, readdir: unreliable("readdir"), rm: unreliable("rm") };
});

const NOW = Date.parse("2026-03-10T12:00:00Z");

/** Makes a host's folder with a job of 1,000 bytes for each age. A job's id is its age in hours. */
async function hostWith(hoursAgo: number[], maxAgeMs: number, maxBytes: number, uidOf = (_hours: number) => 1000) {
  const stateDir = scratchFolder();
  const dir = join(stateDir, "node01");
  await fileJobs(
    stateDir,
    hoursAgo.map((hours) => ({ id: String(hours), endMs: NOW - hours * HOUR_MS, uid: uidOf(hours) })),
  );
  writeFileSync(join(dir, "clock"), new Date(NOW).toISOString());
  const said: string[] = [];
  const errors = new Set<unknown>();
  const reporter = { log: said.push.bind(said), warn: said.push.bind(said), fail: errors.add.bind(errors) };
  const start = () => new Retention(new HostIndex(dir), { maxAgeMs, maxBytes }, reporter);
  const idsOf = (extension: string) =>
    readdirSync(dir, { recursive: true, encoding: "utf8" })
      .flatMap((path) => (path.endsWith(`Z.${extension}`) && /\/(\d+)\+/.exec(path)?.[1]) || [])
      .map(Number)
      .toSorted((a, b) => a - b);
  const kept = () => {
    expect(idsOf("jgr")).toEqual(idsOf("json"));
    return idsOf("json");
  };
  const days = () => readdirSync(dir).filter((name) => name.startsWith("2026"));
  return { stateDir, dir, said, errors, start, kept, days };
}

test("jobs past the age limit go, with their rows and their empty days, and nothing else does", async () => {
  const host = await hostWith([1, 23, 25, 50, 100], 24 * HOUR_MS, 1e9);
  writeFileSync(join(host.dir, "2026-03-06/notes.txt"), "");
  await host.start().apply(NOW);
  expect(host.kept()).toEqual([1, 23]);
  expect(host.days()).toEqual(["2026-03-06", "2026-03-09", "2026-03-10"]);
  expect(readdirSync(join(host.dir, "users/1000"))).toEqual(["2026-03-09.jsonl", "2026-03-10.jsonl"]);
  expect(await jobsIn(host.stateDir, "--since", "2026-01-01", "--by-user")).toMatchObject([{ jobs: 2 }]);
  expect(host.said).toEqual([expect.stringMatching(/removed 3 jobs .* of 2026-03-06 to 2026-03-09, older than/)]);
});

test.for([
  [2500, [1, 2]],
  [5000, [1, 2, 3, 30, 60]],
] as const)("within %i bytes, the jobs %j are kept", async ([maxBytes, ids]) => {
  const host = await hostWith([1, 2, 3, 30, 60], 1e12, maxBytes);
  await host.start().apply(NOW);
  expect(host.kept()).toEqual(ids);
});

test("a user with many jobs pushes out only their own", async () => {
  const host = await hostWith([1, 2, 3, 4, 5, 6, 30, 60], 1e12, 6000, (hours) => (hours < 10 ? 1000 : 1001));
  await host.start().apply(NOW);
  expect(host.kept()).toEqual([1, 2, 3, 30, 60]);
});

test("starts with the clock 100 days ahead remove nothing, and say so", async () => {
  const host = await hostWith([1, 24 * 89], 90 * 24 * HOUR_MS, 1e9);
  for (let start = 0; start < 3; start++) await host.start().apply(NOW + 100 * 24 * HOUR_MS);
  expect(host.kept()).toEqual([1, 24 * 89]);
  expect(host.said[0]).toContain("the clock is 100 days ahead");
});

test.for([
  ["readdir", [1]],
  ["rm", [1, 75]],
] as const)("while %s fails in one day the others are pruned, and that day is afterwards", async ([call, ids]) => {
  const host = await hostWith([1, 50, 75, 100], 24 * HOUR_MS, 1e9);
  const error = Object.assign(new Error("stale file handle"), { code: "ESTALE" });
  Object.assign(failing, { call, dir: join(host.dir, "2026-03-07"), error });
  const retention = host.start();
  await retention.apply(NOW);
  expect(host.kept()).toEqual(ids);
  expect([...host.errors]).toEqual([error]);

  failing.call = "";
  await retention.apply(NOW);
  expect(host.days()).toEqual(["2026-03-10"]);
  expect(retention.bytes).toBe(1000);
});

test("an old job that cannot be removed does not cost a newer one its place", async () => {
  const host = await hostWith([1, 2, 60], 1e12, 2500);
  Object.assign(failing, { call: "rm", dir: join(host.dir, "2026-03-08"), error: new Error("input/output error") });
  await host.start().apply(NOW);
  expect(host.kept()).toEqual([1, 2, 60]);
});

test("a running agent keeps to its size limit", async (context) => {
  const node = new TestNode(context);
  const agent = await node.start("--max-size", "20K");
  for (let id = 1; id <= 12; id++) {
    const job = node.root.slurmJob(id);
    await agent.follows(id);
    await job.remove();
  }
  await node.finished(12);
  await expect.poll(() => agent.value("jobgauge_agent_history_bytes")).toBeLessThanOrEqual(20 * 1024);
  const ids = (await jobsIn(node.stateDir)).map(({ overall }) => overall.id);
  expect(ids).toContain("12");
  expect(ids).not.toContain("1");
});
