import { mkdirSync, readdirSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Retention } from "../../../src/agent/history/retention.js";
import { jobsIn, TestNode } from "../../harness/agent.js";
import { scratchFolder } from "../../harness/fixtures.js";

/** One call of the file system can be made to fail beneath one folder, as on a troubled file server. */
const failing = vi.hoisted(() => ({ call: "", dir: "", error: new Error("unset") }));
vi.mock("node:fs/promises", async (original) => {
  const real = await original<typeof import("node:fs/promises")>();
  const unreliable = (call: "readdir" | "lstat" | "rm") => async (path: string, options?: object) => {
    if (call === failing.call && path.startsWith(failing.dir)) throw failing.error;
    return Reflect.apply(real[call], real, [path, options]);
  };
  return { ...real, readdir: unreliable("readdir"), lstat: unreliable("lstat"), rm: unreliable("rm") };
});

const NOW = Date.parse("2026-03-10T12:00:00Z");
const HOUR_MS = 3_600_000;

/** Makes a host's folder with a job of 1,000 bytes for each age. A job's id is its age in hours. */
function hostWith(hoursAgo: number[]): string {
  const dir = scratchFolder();
  for (const hours of hoursAgo) {
    const ended = new Date(NOW - hours * HOUR_MS);
    const day = join(dir, ended.toISOString().slice(0, 10));
    mkdirSync(day, { recursive: true });
    for (const extension of ["jgr", "json"]) {
      const file = join(day, `${hours}+20260101T000000.000Z.${extension}`);
      writeFileSync(file, Buffer.alloc(500));
      utimesSync(file, ended, ended);
    }
  }
  return dir;
}

async function apply(retention: Retention): Promise<void> {
  await retention.measure();
  await retention.prune(NOW);
}

/** Returns the ids of the jobs that the limits leave, and the paths of all that is not a record. */
async function keptOf(hoursAgo: number[], maxAgeMs: number, maxBytes: number, tamper?: (dir: string) => void) {
  const dir = hostWith(hoursAgo);
  tamper?.(dir);
  await apply(new Retention(dir, { maxAgeMs, maxBytes }, (error) => expect.fail(String(error))));
  const files = readdirSync(dir, { recursive: true }).map(String);
  const ids = files.flatMap((path) => /\/(\d+)\+.*\.json$/.exec(path)?.[1] ?? []).map(Number);
  expect(files.filter((path) => path.endsWith(".jgr"))).toHaveLength(ids.length);
  return { ids: ids.toSorted((a, b) => a - b), others: files.filter((path) => !path.includes("+")).toSorted() };
}

test("jobs past the age limit go, with their empty days, and nothing else does", async () => {
  const notes = (dir: string) => writeFileSync(join(dir, "2026-03-06/notes.txt"), "");
  expect(await keptOf([1, 23, 25, 50, 100], 24 * HOUR_MS, 1e9, notes)).toEqual({
    ids: [1, 23],
    others: ["2026-03-06", "2026-03-06/notes.txt", "2026-03-09", "2026-03-10"],
  });
});

test("over the size limit, the oldest go", async () => {
  expect((await keptOf([1, 2, 3, 30, 60], 1e12, 2500)).ids).toEqual([1, 2]);
  expect((await keptOf([1, 2, 3, 30, 60], 1e12, 5000)).ids).toHaveLength(5);
});

test("an owner who inflates their record does not push the others out", async () => {
  const inflate = (dir: string) => truncateSync(join(dir, "2026-03-10/1+20260101T000000.000Z.jgr"), 2 ** 40);
  expect((await keptOf([1, 2, 30], 1e12, 2 ** 30, inflate)).ids).toHaveLength(3);
});

test.for(["readdir", "lstat", "rm"] as const)(
  "while %s fails in one day the other days are pruned, and that day is pruned afterwards",
  async (call) => {
    const dir = hostWith([1, 50, 75, 100]);
    const error = Object.assign(new Error("stale file handle"), { code: "ESTALE" });
    failing.call = call;
    failing.dir = join(dir, "2026-03-07");
    failing.error = error;
    const errors = new Set<unknown>();
    const retention = new Retention(dir, { maxAgeMs: 24 * HOUR_MS, maxBytes: 1e9 }, (each) => errors.add(each));
    await apply(retention);
    expect(readdirSync(dir)).toEqual(["2026-03-07", "2026-03-10"]);
    expect([...errors]).toEqual([error]);

    failing.call = "";
    await apply(retention);
    expect(readdirSync(dir)).toEqual(["2026-03-10"]);
    expect(retention.bytes).toBe(1000);
  },
);

test("an old job that cannot be removed does not cost a newer one its place", async () => {
  const dir = hostWith([1, 2, 60]);
  Object.assign(failing, { call: "rm", dir: join(dir, "2026-03-08"), error: new Error("input/output error") });
  await apply(new Retention(dir, { maxAgeMs: 1e12, maxBytes: 2500 }, () => {}));
  expect(readdirSync(join(dir, "2026-03-10"))).toHaveLength(4);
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
