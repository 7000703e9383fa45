import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { measure } from "../../../src/api/index.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { execute, runCommand, summaryIn } from "../../harness/process.js";

function folderOfInputs(): string {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, "index"));
  writeFileSync(join(cwd, "reads"), Buffer.alloc(1000));
  writeFileSync(join(cwd, "index/part"), Buffer.alloc(234));
  for (const [name, target] of Object.entries({ again: "../reads", loop: ".", broken: "nowhere" })) {
    symlinkSync(target, join(cwd, "index", name));
  }
  return cwd;
}

test("run notes the label, and the size that each input had before the command, once", async () => {
  const options = ["--label", "align", "--input", "reads", "--input", "index", "--task", "cpus=4,memory=1G,time="];
  const finished = await execute(runCommand(["rm", "reads"], ...options), { cwd: folderOfInputs() });
  expect(summaryIn(finished)).toMatchObject({
    label: "align",
    inputBytes: 1234,
    task: { engine: null, cpus: 4, memoryBytes: 2 ** 30, timeSeconds: null },
  });
});

test("measure finds inputs from the command's folder", async () => {
  const summary = await measure(["true"], { cwd: folderOfInputs(), label: "align", inputs: ["reads"] });
  expect(summary).toMatchObject({ label: "align", inputBytes: 1000, task: null });
});

test("a missing input is refused, but in a batch job the command runs", async () => {
  const command = runCommand(["echo", "ran"], "--input", "missing");
  const refused = await execute(command, { cwd: scratchFolder() });
  expect(refused).toMatchObject({ code: 125, stdout: "", stderr: expect.stringContaining("input missing: no such") });
  const inJob = await execute(command, { cwd: scratchFolder(), env: { ...process.env, SLURM_JOB_ID: "7" } });
  expect(inJob).toMatchObject({ code: 0, stdout: expect.stringMatching(/^ran\n/) });
  expect(summaryIn(inJob).inputBytes).toBeNull();
});
