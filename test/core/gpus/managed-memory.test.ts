// Managed memory on the host. test/real/gpu has the same cases for the real driver, which also bills a cgroup for it.
import { expect, type TestContext, test } from "vitest";
import type { Summary } from "../../../src/api/index.js";
import { workload } from "../../harness/build-workload.js";
import { dataFile, FILE_MIB } from "../../harness/cache.js";
import { expectMiB, expectNeeded, MiB, phaseOf } from "../../harness/figures.js";
import { needsCgroups } from "../../harness/fixtures.js";
import { MANAGED, withManagedMemory } from "../../harness/gpus.js";
import { execute, runCommand, summaryIn } from "../../harness/process.js";

const FILL = [`map:${MANAGED}`, "read"];

async function inScope(context: TestContext, scope: string, ...steps: string[]): Promise<Summary> {
  const inside = await withManagedMemory(context, 200);
  return summaryIn(await execute([...inside, ...runCommand([workload, ...steps], "--scope", scope)]));
}

test("in a tree it is needed from when it is touched until it is freed, though it moves to the GPU", async (context) => {
  const untouched = [`map:${MANAGED}`, "mark:untouched", "mark:filling"];
  const moved = ["read", "mark:moving", "drop", "mark:moved", "mark:freeing", "free", "mark:freed", "mark:end"];
  const summary = await inScope(context, "tree", ...untouched, ...moved);
  expectNeeded(phaseOf(summary, "untouched"), 0);
  expectNeeded(phaseOf(summary, "moved"), 200);
  expectNeeded(phaseOf(summary, "freed"), 0);
  expect(summary.memory.peakWorkingFileBytes).toBeLessThan(8 * MiB);
});

test.for(["tree", "command"])("in the %s scope it is no working file, and hides none", async (scope, context) => {
  if (scope === "command") needsCgroups(context);
  const withFile = ["mark:moving", "drop", `map:${await dataFile("warm")}`, "read", "mark:both", "mark:end"];
  const summary = await inScope(context, scope, ...FILL, "mark:alone", ...withFile);
  expect(phaseOf(summary, "alone").memory.peakWorkingFileBytes).toBeLessThan(8 * MiB);
  expectMiB(summary.memory.peakWorkingFileBytes, FILE_MIB, 0.05);
});
