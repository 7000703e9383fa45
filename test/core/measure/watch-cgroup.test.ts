import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { watch } from "../../../src/api/index.js";
import { workload } from "../../harness/build-workload.js";
import { version } from "../../harness/cgroups.js";
import { expectCpu, expectNeeded, phaseOf } from "../../harness/figures.js";
import { scratchCgroup, scratchFolder } from "../../harness/fixtures.js";
import { execute, jobgauge, Running, stateOf, summaryIn } from "../../harness/process.js";

async function startWatch(...selector: string[]) {
  const socket = join(scratchFolder(), "marks");
  const watching = new Running([jobgauge, "watch", ...selector, "--mark-socket", socket, "--summary", "-"]);
  await expect.poll(() => existsSync(socket)).toBe(true);
  return { watching, socket, env: { ...process.env, JOBGAUGE_SOCKET: socket } };
}

test("a watch takes marks at its socket, and ends when the cgroup is removed", async (context) => {
  const cgroup = scratchCgroup(context).child("service");
  // On v1 that is the cpuacct folder, which will do as well as the memory one.
  const { watching, socket, env } = await startWatch("--cgroup", cgroup.dirs.at(-1) ?? "");
  await execute(cgroup.enter([workload, "mark:load", "take:100", "mark:spin", "spin:1000", "mark:end"]), { env });
  await cgroup.remove();

  const result = await watching.finished;
  expect(result.code).toBe(0);
  const summary = summaryIn(result);
  expect(summary).toMatchObject({
    command: null,
    exit: null,
    job: null,
    source: { kind: `cgroup-v${version}`, scope: "cgroup" },
  });
  expectNeeded(phaseOf(summary, "load"), 100);
  expectCpu(phaseOf(summary, "spin"), 1, 0.03);
  expect(existsSync(socket)).toBe(false);
});

test("a job is found by its id, and Ctrl-C ends the watch with its table", async (context) => {
  const scratch = scratchCgroup(context);
  const [job, other] = [scratch.slurmJob(90_042), scratch.slurmJob(900_421)];
  const { watching, env } = await startWatch("--job", "90042");
  await execute(other.slurmTask(0).enter([workload, "take:200"]));
  await execute(job.slurmTask(0).enter([workload, "take:100", "mark:held"]), { env });
  watching.child.kill("SIGINT");

  const result = await watching.finished;
  expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining("Slurm job 90042, job scope") });
  expectNeeded(summaryIn(result), 100);
});

test("the time for which a watched job is stopped or frozen is no waiting and no idleness", async (context) => {
  const task = scratchCgroup(context).slurmJob(90_045).slurmTask(0);
  const job = new Running(task.enter([workload, "say:ready", "wait"]));
  await job.until("ready");
  const gauge = watch({ cgroup: task.memoryDir });
  const phase = async (name: string) => {
    gauge.mark(name);
    // This is not a wait for anything, but the length of the phase.
    await setTimeout(500);
    gauge.mark("between");
  };
  await phase("idle");
  // test/slurm/neighbours.test.ts has the freezer of v1, which is a hierarchy of its own.
  if (version === 2) task.write("cgroup.freeze", 1);
  else job.child.kill("SIGSTOP");
  await expect.poll(() => (version === 2 ? task.read("cgroup.events") : stateOf(job.pid))).toMatch(/frozen 1|^T$/);
  await phase("suspended");
  const summary = await gauge.stop();
  expect(phaseOf(summary, "idle").suspendedSeconds).toBe(0);
  expect(phaseOf(summary, "suspended").suspendedSeconds).toBeCloseTo(phaseOf(summary, "suspended").wallSeconds);
});

test("a task's cgroup is known as one, and a PBS job needs no server name", async (context) => {
  const scratch = scratchCgroup(context);
  scratch.child("pbs_jobs.service/jobid/90043.server");
  const briefly = async (...selector: string[]) =>
    summaryIn(await execute([jobgauge, "watch", ...selector, "--duration", "10ms", "--summary", "-"]));
  expect(await briefly("--job", "90043")).toMatchObject({ job: { id: "90043.server" }, source: { scope: "job" } });
  expect(await briefly("--cgroup", scratch.slurmJob(7).slurmTask(0).memoryDir)).toMatchObject({
    job: { id: "7" },
    source: { scope: "task" },
  });
});

test("a job that is not here is refused, with those that are", async (context) => {
  scratchCgroup(context).slurmJob(90_044);
  expect(await execute([jobgauge, "watch", "--job", "5_0"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/job 5_0 has no cgroup on this host.*90044.*squeue/),
  });
});
