import { mkdirSync, readdirSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { History } from "../../../src/agent/history/history.js";
import { claimHostFolder } from "../../../src/agent/history/host-folder.js";
import { scratchFolder } from "../../harness/fixtures.js";

const TIMEOUT_MS = 60_000;

function historyAfter(prepare: (hostDir: string) => void = () => {}) {
  const folder = claimHostFolder(scratchFolder(), "node1");
  prepare(folder.dir);
  const history = new History(folder, { maxAgeMs: 1e12, maxBytes: 1e9 }, (problem) => expect.fail(problem));
  onTestFinished(async () => expect(await history.close(TIMEOUT_MS)).toBe(true));
  return { history, running: join(folder.dir, "running") };
}

test("a new job is written while the earlier ones are still being counted", async () => {
  const earlier = 2000;
  const { history, running } = historyAfter((hostDir) => {
    const day = join(hostDir, new Date().toISOString().slice(0, 10));
    mkdirSync(day);
    for (let id = 0; id < earlier; id++) writeFileSync(join(day, `${id}+20260101T000000.000Z.json`), "x");
  });
  history.writer("new+20260101T000000.000Z", "key").append(Buffer.from("start"));
  await history.flush(TIMEOUT_MS);
  expect(readdirSync(running)).toHaveLength(1);
  expect(history.storedBytes).toBe(0);
  await expect.poll(() => history.storedBytes).toBe(earlier);
});

test("a job's first write goes ahead of those that were waiting", async () => {
  const { history, running } = historyAfter();
  const written = new Set<string>();
  const watcher = watch(running, (_, name) => written.add(name?.split("+")[0] ?? ""));
  onTestFinished(() => watcher.close());

  for (const id of ["a", "b", "c"]) history.writer(id, "key", 5).append(Buffer.from("more"));
  const pass = history.flush(TIMEOUT_MS);
  history.writer("new", "key").append(Buffer.from("start"));
  await pass;
  await expect.poll(() => [...written]).toEqual(["a", "new", "b", "c"]);
});
