// Commands that share a job, in cgroups laid out as Slurm lays them out. test/slurm/ has the real one.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import type { Summary } from "../../../src/api/index.js";
import { dataFile } from "../../harness/cache.js";
import { cpuOf, expectCpu, expectMiB, expectNeeded, MiB, requestMiB } from "../../harness/figures.js";
import {
  asNobody,
  NOBODY,
  needsProgram,
  needsRoot,
  publicInstallation,
  scratchCgroup,
  scratchFolder,
} from "../../harness/fixtures.js";
import { HOLD } from "../../harness/holding.js";
import { execute, Running, sidecarOf, stateOf, summaryIn } from "../../harness/process.js";

function stage(context: TestContext) {
  needsRoot(context);
  const job = scratchCgroup(context).slurmJob(42, NOBODY);
  const batch = job.slurmTask("batch");
  const { jobgauge, workload } = publicInstallation();
  const start = (...command: string[]) => new Running(batch.enter(asNobody(command)));
  return {
    job,
    batch,
    start,
    workload,
    neighbour: (...steps: string[]) => start(workload, ...steps),
    run: (steps: string[], ...options: string[]) =>
      start(jobgauge, "run", "--summary", "-", ...options, "--", workload, ...steps),
  };
}

test("a neighbour that was there first is left out, unless the whole job is asked for", async (context) => {
  const { neighbour, run } = stage(context);
  await neighbour("take:200", ...HOLD).until("held");
  const result = await run(["take:50", "mark:held"]).finish();
  const alone = summaryIn(result);
  expectNeeded(alone, 50);
  expectMiB(alone.memory.peakOthersBytes, 200);
  expect((alone.memory.peakChargedBytes ?? 0) / MiB).toBeLessThan(150);
  expect(requestMiB(alone)).toBeLessThan(100);
  expect(result.stderr).toMatch(/held up to 20\d MiB beside it, and both call for 3\d\d MiB/);

  const whole = summaryIn(await run(["take:50", "mark:held"], "--scope", "job").finish());
  expectNeeded(whole, 250);
  expect(whole.memory.peakOthersBytes).toBeNull();
});

test("so are the memory, CPU time, faults and files of one that comes and goes meanwhile", async (context) => {
  const { neighbour, run } = stage(context);
  const index = await dataFile("cold");
  const command = run(["take:30", "spin:500", ...HOLD, "spin:500", "mark:end"]);
  await command.until("held");
  await neighbour("take:300", `map:${index}`, "probe:100000", "spin:1000").finish();
  const summary = summaryIn(await command.finish());
  expectNeeded(summary, 30, 0.25);
  expectCpu(summary, 1, 0.15);
  expectMiB(summary.memory.peakOthersBytes, 300, 0.05);
  expect(summary.majorFaults).toBeLessThan(10);
  expect(requestMiB(summary)).toBeLessThan(130);
});

test("so is one that was first seen as root, as each task that a scheduler starts is", async (context) => {
  const { batch, run, workload } = stage(context);
  const index = await dataFile("cold");
  const command = run(["take:30", ...HOLD, "mark:seen", ...HOLD, "mark:end"]);
  await command.until("held");
  const task = asNobody([workload, "take:300", `map:${index}`, "probe:100000", ...HOLD]);
  const neighbour = new Running(batch.enter(["sh", "-c", 'echo forked; read _; exec "$@"', "sh", ...task]));
  await neighbour.until("forked");
  command.type("\n");
  await command.until("held");
  neighbour.type("\n");
  await neighbour.until("held");
  const summary = summaryIn(await command.finish());
  expect(summary.programs?.filter(({ processes }) => processes > 0)).toMatchObject([
    { name: "workload", processes: 1 },
  ]);
  expect((summary.io.readBytes ?? 0) / MiB).toBeLessThan(60);
  expect(requestMiB(summary)).toBeLessThan(130);
});

test("so is the heap of a JVM, even long after it has ended", async (context) => {
  const java = needsProgram(context, "java");
  needsProgram(context, "javac");
  const { start, run } = stage(context);
  const source = join(scratchFolder(), "Live.java");
  copyFileSync(join(import.meta.dirname, "../../fixtures/Live.java"), source);
  // A neighbour is forgotten within two seconds.
  const command = run(["take:30", ...HOLD, "spin:1500", "mark:later", "spin:1500", "mark:end"]);
  await command.until("held");
  expect(await start(java, "-Xmx1g", source).finish()).toMatchObject({ code: 0 });
  expect(requestMiB(summaryIn(await command.finish()))).toBeLessThan(130);
});

/** Has `spiker` go on from its `wait` to "done" while the resting sampler of `command` is stopped. */
async function inOneRest(command: Running, spiker: Running): Promise<Summary> {
  await command.until("held");
  const sampler = sidecarOf(command.pid);
  process.kill(sampler, "SIGSTOP");
  await expect.poll(() => stateOf(sampler)).toBe("T");
  spiker.type("\n");
  await spiker.until("done");
  process.kill(sampler, "SIGCONT");
  const summary = summaryIn(await command.finish());
  expect(summary.sampling.restedSeconds).toBeGreaterThan(0.1);
  return summary;
}

test.for([
  ["a small one", ["take:24", "free"]],
  ["one's child in huge pages", ["forks:1", "huge:24", "join", "reap"]],
] as const)("so is the spike of %s, though it falls within one rest", async ([, steps], context) => {
  const { neighbour, run } = stage(context);
  const small = neighbour("say:ready", "wait", ...steps, "say:done", "wait");
  await small.until("ready");
  // A few page faults of the command's could explain the spike too, so it takes those of printing before the rest.
  const summary = await inOneRest(run(["say:begun", "spin:2000", ...HOLD]), small);
  expectNeeded(summary, 0);
});

test("the command's own huge pages within one rest count, beside a neighbour that keeps starting processes", async (context) => {
  const { start, run } = stage(context);
  // With a second lasting neighbour, there would be no rest on a host with busy disks.
  start("bash", "-c", "while /bin/true; do read -t 0.3; done");
  const command = run(["rest:2000", ...HOLD, "huge:100", "free", "say:done", "wait"]);
  expectNeeded(await inOneRest(command, command), 100);
});

test("the tmpfs files that a command finds are its own, beside a neighbour too", async (context) => {
  const { batch, neighbour, run } = stage(context);
  await execute(batch.enter([publicInstallation().workload, `write:80:${join(scratchFolder("/dev/shm"), "input")}`]));
  await neighbour("take:100", "share:100", ...HOLD).until("held");
  const summary = summaryIn(await run(["take:50", "mark:held"]).finish());
  expectNeeded(summary, 130);
  expect(cpuOf(summary)).toBeLessThan(0.5);
});

test("an OOM kill is reported by the command that was killed, and not by its neighbour", async (context) => {
  const { job, run } = stage(context);
  job.limit(300 * MiB);
  const bystander = run(["take:20", ...HOLD]);
  await bystander.until("held");
  const victim = summaryIn(await run(["take:150", "spin:300", "take:400"]).finish());
  expect(victim).toMatchObject({ oom: { kills: 1 }, request: { guess: true } });
  expect(summaryIn(await bystander.finish())).toMatchObject({ oom: { kills: 0 }, request: { guess: false } });
});
