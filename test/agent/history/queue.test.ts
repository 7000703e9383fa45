import { readdirSync, rmSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { History } from "../../../src/agent/history/history.js";
import { HostFolder } from "../../../src/agent/history/host-folder.js";
import { jobsIn } from "../../harness/agent.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { fileJobs } from "../../harness/history.js";

const TIMEOUT_MS = 60_000;

function historyIn(stateDir: string) {
  const folder = new HostFolder(stateDir, "node01");
  const limits = { maxAgeMs: 1e12, maxBytes: 1e9 };
  const history = new History(
    folder,
    limits,
    (problem) => expect.fail(problem),
    () => {},
  );
  onTestFinished(async () => expect(await history.close(TIMEOUT_MS)).toBe(true));
  return { history, running: join(folder.dir, "running") };
}

test("a new job is written while a lost index is still being made again", async () => {
  const stateDir = scratchFolder();
  await fileJobs(
    stateDir,
    Array.from({ length: 50 }, (_, id) => ({ id: String(id) })),
  );
  rmSync(join(stateDir, "node01/index"), { recursive: true });
  const { history, running } = historyIn(stateDir);
  history.writer("new+20260101T000000.000Z", "key").append(Buffer.from("start"));
  await history.flush(TIMEOUT_MS);
  expect(readdirSync(running)).toHaveLength(1);
  expect(history.storedBytes).toBe(0);
  await expect.poll(() => history.storedBytes).toBeGreaterThan(0);
  expect(await jobsIn(stateDir, "--by-user")).toMatchObject([{ jobs: 50 }]);
});

test("a job's first write goes ahead of those that were waiting", async () => {
  const { history, running } = historyIn(scratchFolder());
  const saved = (id: string) => ({ path: join(running, `${id}+key++.jgr`), bytes: 5, head: Buffer.from("start") });
  for (const id of ["a", "b", "c"]) writeFileSync(saved(id).path, "start");
  const written = new Set<string>();
  const watcher = watch(running, (_, name) => written.add(name?.split("+")[0] ?? ""));
  onTestFinished(() => watcher.close());

  for (const id of ["a", "b", "c"]) history.writer(id, "key", saved(id)).append(Buffer.from("more"));
  const pass = history.flush(TIMEOUT_MS);
  history.writer("new", "key").append(Buffer.from("start"));
  await pass;
  await expect.poll(() => [...written]).toEqual(["a", "new", "b", "c"]);
});
