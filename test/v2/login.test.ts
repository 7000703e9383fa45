// An ordinary user on a login node, where logind and the user's own systemd make the cgroups.
import { expect, test } from "vitest";
import { expectNeeded, MiB, phaseOf } from "../harness/figures.js";
import { inLoginSession, needsGuest } from "../harness/guest.js";
import { execute, summaryIn } from "../harness/process.js";

const DELEGATED = "systemd-run --user --scope -p Delegate=yes";

test("in a login session the process tree is measured, and doctor says how to do better", async (context) => {
  needsGuest(context);
  const result = await execute(
    inLoginSession("jobgauge doctor; jobgauge run --summary - -- workload mark:load take:100 mark:held"),
  );
  expect(result.code).toBe(0);
  expect(result.stdout).toMatch(/This process is in \S*\/user-1000\.slice\/session-\w+\.scope\n/);
  expect(result.stdout).toContain(DELEGATED);
  const summary = summaryIn(result);
  expect(summary).toMatchObject({ job: null, source: { kind: "proc", scope: "tree" } });
  expectNeeded(phaseOf(summary, "load"), 100);
});

test("the systemd-run command that doctor suggests gives the command scope, with its limit and OOM kills", async (context) => {
  needsGuest(context);
  const steps = "mark:small take:60 mark:grow take:300";
  const summary = summaryIn(
    await execute(inLoginSession(`${DELEGATED} jobgauge run --memory-limit 200M --summary - -- workload ${steps}`)),
  );
  expect(summary).toMatchObject({
    source: { kind: "cgroup-v2", scope: "command" },
    exit: { signal: "SIGKILL" },
    oom: { kills: 1, phase: "grow", limitBytes: 200 * MiB },
  });
  expectNeeded(phaseOf(summary, "small"), 60);
});

test("srun from a login session measures the task, and brings its table back", async (context) => {
  needsGuest(context);
  const result = await execute(
    inLoginSession("srun --mem=500M jobgauge run --summary - -- workload mark:load take:100 mark:held"),
  );
  expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/Slurm job \d+.*--mem=\d+M/s) });
  const summary = summaryIn(result);
  expect(summary).toMatchObject({
    job: { scheduler: "slurm", user: "alice" },
    source: { kind: "cgroup-v2", scope: "task" },
    memory: { limitBytes: 500 * MiB },
  });
  expectNeeded(phaseOf(summary, "load"), 100);
});
