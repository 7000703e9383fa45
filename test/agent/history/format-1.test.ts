// The agent wrote this folder, and was killed. It is never made again, and every version must read it.
// Job 41 held 64 MiB and ended. Job 42 was holding 96 MiB.
import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { assert, expect, test } from "vitest";
import { jobsIn, TestNode } from "../../harness/agent.js";
import { expectNeeded } from "../../harness/figures.js";
import { readAll } from "../../harness/recordings.js";

const STORED = join(import.meta.dirname, "../../fixtures", "history", "format-1");

test("a history of format 1 lists its finished and its running job", async () => {
  const [finished = assert.fail(), running = assert.fail()] = await jobsIn(STORED, "41", "42");
  expect(finished).toMatchObject({ complete: true, overall: { id: "41", running: false, requestedBytes: 2 ** 31 } });
  expect(finished.job).toMatchObject({ name: null, arrayId: null, timeLimitSeconds: null, state: null });
  expectNeeded(finished, 64);
  expect(finished).toMatchObject((await readAll(finished.nodes[0]?.recording ?? "")).summary);
  expect(running.overall).toMatchObject({ id: "42", running: true });
  expectNeeded(running, 96);
});

test("an agent takes it over, and files the job that was running", async (context) => {
  const node = new TestNode(context);
  cpSync(join(STORED, "node01"), join(node.stateDir, hostname()), { recursive: true });
  execFileSync("chmod", ["-R", "go-w", node.stateDir]);
  await node.start("--max-age", "36500d");
  const filed = await node.finished(42);
  expect(filed).toMatchObject({ complete: false, phases: [{ name: "step batch" }, { name: "step 0" }] });
  expectNeeded(filed, 96);
  expectNeeded(await node.finished(41), 64);
});
