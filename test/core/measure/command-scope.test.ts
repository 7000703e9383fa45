import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import { cgroupsMadeByRun, dirsOfProcess, ownDirs, version } from "../../harness/cgroups.js";
import { expectCpu, expectMiB, expectNeeded, MiB, phaseOf } from "../../harness/figures.js";
import { needsCgroups, scratchFolder } from "../../harness/fixtures.js";
import {
  childrenOf,
  execute,
  jobgauge,
  Running,
  runCommand,
  sidecarOf,
  stateOf,
  summarize,
  summaryIn,
} from "../../harness/process.js";

beforeEach(needsCgroups);

/** A run whose command is waiting for input. */
async function startWaiting() {
  const script = 'echo "pid $$ $JOBGAUGE_SOCKET"; read -r line; echo "got $line"; exit 7';
  const running = new Running(runCommand(["sh", "-c", script]));
  const [, commandPid, socket = ""] = await running.until(/pid (\d+) (.+)\n/);
  const dirs = dirsOfProcess(Number(commandPid));
  const leftovers = () => [...dirs, dirname(socket)].filter((dir) => existsSync(dir));
  return { running, commandPid: Number(commandPid), dirs, leftovers };
}

test("the command runs in a cgroup directly beneath ours, and nothing is left afterwards", async () => {
  const { running, dirs, leftovers } = await startWaiting();
  expect(dirs.map((dir) => dirname(dir))).toEqual(ownDirs);
  expect(leftovers()).toHaveLength(dirs.length + 1);

  const summary = summaryIn(await running.finish());
  expect(summary.source).toEqual({ kind: `cgroup-v${version}`, scope: "command" });
  expect(summary.memory.overheadBytes).toBe(0);
  expect(leftovers()).toEqual([]);
});

test("each phase has its own exact charged peak, even when no tick falls in it", async () => {
  const steps = ["mark:large", "take:200", "free", "mark:small", "take:20", "free"];
  const summary = await summarize([workload, ...steps], "--interval", "1h");
  expect(summary.phases.map((phase) => phase.memory.chargedExact)).toEqual([true, true]);
  expectMiB(phaseOf(summary, "large").memory.peakChargedBytes, 200);
  expectMiB(phaseOf(summary, "small").memory.peakChargedBytes, 20);
});

test("CPU time goes to the phase that used it", async () => {
  const summary = await summarize([workload, "mark:long", "spin:1500", "mark:short", "spin:500", "mark:end"]);
  expectCpu(phaseOf(summary, "long"), 1.5, 0.03);
  expectCpu(phaseOf(summary, "short"), 0.5, 0.1);
  expect(phaseOf(summary, "long").cpu.userSeconds).toBeGreaterThan(1);
});

test("disk writes are counted", async () => {
  const summary = await summarize([workload, `write:40:${join(scratchFolder(), "file")}`]);
  expectMiB(summary.io.writeBytes, 40);
});

test("a run inside a run is measured by both", async () => {
  const inner = join(scratchFolder(), "inner.json");
  const outer = await summarize([
    jobgauge,
    "run",
    "--summary",
    inner,
    "--",
    workload,
    "take:200",
    "mark:held",
    "spin:100",
  ]);
  const innerSummary = JSON.parse(readFileSync(inner, "utf8"));
  expectNeeded(innerSummary, 200);
  // The outer run has the inner jobgauge to count as well.
  expect(outer.memory.peakNeededBytes / MiB).toBeGreaterThan(200);
  expect(outer.memory.peakNeededBytes / MiB).toBeLessThan(250);
  expect([outer.phases.length, innerSummary.phases.length]).toEqual([0, 1]);
  expect(cgroupsMadeByRun()).toEqual([]);
});

test("a daemon that outlives the command lives on in our cgroup", async () => {
  const { stdout } = await execute([jobgauge, "run", "--", "sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!"]);
  const daemon = Number(stdout);
  onTestFinished(() => void process.kill(daemon));
  expect(dirsOfProcess(daemon)).toEqual(ownDirs);
  expect(cgroupsMadeByRun()).toEqual([]);
});

test("if the launcher is killed, the command lives on, and the sampler reports and tidies up", async () => {
  const { running, commandPid, leftovers } = await startWaiting();
  // Node closes a child's input when the child exits, which would end the command.
  process.kill(commandPid, "SIGSTOP");
  onTestFinished(() => void process.kill(commandPid, "SIGKILL"));
  running.child.kill("SIGKILL");

  await running.until(/"complete": false/);
  expect(leftovers()).toEqual([]);
  expect(stateOf(commandPid)).toBe("T");
  expect(dirsOfProcess(commandPid)).toEqual(ownDirs);
});

test("if the sampler is killed, the command runs to its own end, and the launcher tidies up", async () => {
  const { running, leftovers } = await startWaiting();
  process.kill(sidecarOf(running.pid), "SIGKILL");
  await expect.poll(() => running.stderr).toContain("the sampler was killed by signal 9");
  running.type("this\n");
  expect(await running.finish()).toMatchObject({ code: 7, stdout: expect.stringContaining("got this") });
  expect(leftovers()).toEqual([]);
});

test("what a wholly killed jobgauge left is cleared by the next, which leaves a running one alone", async () => {
  const [killed, busy] = [await startWaiting(), await startWaiting()];
  const victims = [killed.running.pid, ...childrenOf(killed.running.pid).map(({ pid }) => pid)];
  for (const signal of ["SIGSTOP", "SIGKILL"]) for (const pid of victims.toReversed()) process.kill(pid, signal);
  await killed.running.finished;
  await expect.poll(() => victims.map(stateOf).filter(Boolean)).toEqual([]);
  expect(killed.leftovers()).toHaveLength(killed.dirs.length + 1);

  await execute([jobgauge, "run", "true"]);
  expect(killed.leftovers()).toEqual([]);
  expect(busy.leftovers()).toHaveLength(busy.dirs.length + 1);
  expect(summaryIn(await busy.running.finish()).complete).toBe(true);
});
