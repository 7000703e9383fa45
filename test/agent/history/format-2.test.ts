// The agent wrote this folder beside Slurm, and was killed. It is never made again, and every version must read it.
// Element 2 of array 1 held 64 MiB in a step named bwa, and ended. Job 2 was holding 96 MiB.
import { join } from "node:path";
import { assert, expect, test } from "vitest";
import { jobsIn } from "../../harness/agent.js";
import { expectJobNeeded, MiB } from "../../harness/figures.js";

const STORED = join(import.meta.dirname, "../../fixtures/history/format-2");

test("a history of format 2 lists its finished and its running job", async () => {
  const [finished = assert.fail(), running = assert.fail()] = await jobsIn(STORED, "1_2", "2");
  expect(finished).toMatchObject({
    job: { stepNames: { "step 0": "bwa" } },
    overall: {
      name: "align",
      user: "nobody",
      account: "lab",
      state: "completed",
      timeLimitSeconds: 600,
      requestedBytes: 200 * MiB,
    },
  });
  expectJobNeeded(finished, 64);
  expect(running.overall).toMatchObject({ id: "2", name: "sort", running: true });
  expectJobNeeded(running, 96);
});
