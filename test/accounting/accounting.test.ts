import { existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, type TestContext, test } from "vitest";
import { openAccounting } from "../../src/api/accounting.js";
import { workload } from "../harness/build-workload.js";
import { Cgroup, dirsOfProcess, ownDirs, subfolders, version } from "../harness/cgroups.js";
import { expectMiB, MiB } from "../harness/figures.js";
import { NOBODY, needsRoot, publicInstallation, scratchCgroup, scratchFolder } from "../harness/fixtures.js";
import { Running, stateOf } from "../harness/process.js";

function opened(context: TestContext) {
  needsRoot(context);
  const parent = scratchCgroup(context);
  const accounting = openAccounting({ parent: parent.memoryDir, cpuBudget: 1 });
  onTestFinished(() => accounting.close());
  return { parent, accounting };
}

const task = (number: number, uid = 0) => ({ uid, gid: uid, job: 42, step: 0, task: number });
const taskDir = (parent: string, number: number, uid = 0) => join(parent, `uid_${uid}/job_42/step_0/task_${number}`);

test("a task starts in its cgroup, as its user, with its own folder and environment", async (context) => {
  const { parent, accounting } = opened(context);
  const [stdout, cwd] = [new PassThrough(), scratchFolder()];
  const script = 'echo $$ $(id -u) $(id -G) $PWD "$NAME" "$HOME"; grep -c task_3 /proc/self/cgroup; exit 7';
  const env = { PATH: process.env.PATH, NAME: "a=b c" };
  const spawned = await accounting.spawn(task(3, NOBODY), ["sh", "-c", script], { stdout, cwd, env, groups: [4] });
  expect(await spawned.exited).toEqual({ code: 7, signal: null });
  expect(await text(stdout.end())).toBe(`${spawned.pid} ${NOBODY} ${NOBODY} 4 ${cwd} a=b c \n${parent.dirs.length}\n`);
  for (const dir of parent.dirs) expect(statSync(taskDir(dir, 3, NOBODY)).uid).toBe(NOBODY);
});

test("each task has its own figures, and the step has the extremes with their tasks", async (context) => {
  const { accounting } = opened(context);
  const file = join(scratchFolder(), "file");
  const stdin = new PassThrough();
  const commands = [["take:50", "share:30"], ["take:150"], ["take:10", `write:64:${file}`, "spin:1500"]];
  const tasks = await Promise.all(
    commands.map((steps, number) =>
      accounting.spawn(task(number, NOBODY), [publicInstallation().workload, ...steps, "wait"], { stdin }),
    ),
  );
  await expect.poll(() => accounting.poll(task(0)).neededBytes).toBeGreaterThan(79 * MiB);
  await expect.poll(() => accounting.poll(task(1)).neededBytes).toBeGreaterThan(149 * MiB);
  await expect.poll(() => accounting.poll(task(2)).writeBytes).toBeGreaterThanOrEqual(64 * MiB);
  expectMiB(accounting.poll(task(0)).residentBytes, 50);
  expectMiB(accounting.poll(task(2)).neededBytes, 10);
  stdin.end();
  await Promise.all(tasks.map(({ exited }) => exited));

  const step = accounting.pollStep({ job: 42, step: 0 });
  expect(step).toMatchObject({
    taskCount: 3,
    peakNeededBytes: { maxTask: 1, minTask: 2 },
    cpuSeconds: { maxTask: 2 },
    writeBytes: { maxTask: 2 },
    majorFaults: { min: expect.any(Number) },
  });
  expectMiB(step.peakNeededBytes?.average, 80);
  expectMiB(step.peakResidentBytes?.max, 150);
  expectMiB(step.neededBytes?.max, 0);
  expectMiB(step.writeBytes?.max, 64);
  expect(step.cpuSeconds?.max).toBeGreaterThan(1.5);
});

test("a running process is added, a known task is reused, and closing puts it back and leaves nothing", async (context) => {
  const { parent, accounting } = opened(context);
  const processes = [1, 2].map(() => new Running([workload, "wait", "take:40", "say:held", "wait"]));
  for (const running of processes) {
    await accounting.add({ ...task(0), pid: running.pid });
    running.type("\n");
    await running.until("held\n");
  }
  expectMiB(accounting.poll(task(0)).neededBytes, 80);
  // As its user could.
  new Cgroup(parent.dirs.map((dir) => join(taskDir(dir, 0), ".."))).child("mine/deeper");

  await accounting.close();
  for (const { pid } of processes) expect([stateOf(pid), dirsOfProcess(pid)]).toEqual(["S", ownDirs]);
  expect(parent.dirs.flatMap(subfolders)).toEqual([]);
  expect(version === 2 ? parent.read("cgroup.subtree_control").trim() : "").toBe("");
  await expect(accounting.add({ ...task(0), pid: process.pid })).rejects.toMatchObject({ code: "ABORT_ERR" });
});

test("a task whose cgroup has gone is an error for that task alone", async (context) => {
  const { parent, accounting } = opened(context);
  const stdin = new PassThrough();
  const tasks = await Promise.all(
    [0, 1].map((number) => accounting.spawn(task(number), [workload, "spin:50", "take:30", "wait"], { stdin })),
  );
  await expect.poll(() => accounting.pollStep({ job: 42, step: 0 }).neededBytes?.min).toBeGreaterThan(29 * MiB);
  stdin.end();
  await Promise.all(tasks.map(({ exited }) => exited));
  await new Cgroup(parent.dirs.map((dir) => taskDir(dir, 0))).remove();
  expect(() => accounting.poll(task(0))).toThrow("task 0 of step 0 of job 42 has no cgroup");
  expectMiB(accounting.poll(task(1)).peakNeededBytes, 30);
  expect(accounting.pollStep({ job: "42", step: "0" }).cpuSeconds?.min).toBeGreaterThan(0.04);

  await accounting.remove({ job: 42, step: 0 });
  expect(parent.dirs.flatMap(subfolders)).toEqual([]);
  expect(() => accounting.pollStep({ job: 42, step: 0 })).toThrow("has no tasks");
});

test("a task can be killed, and one that cannot be run says why", async (context) => {
  const { accounting } = opened(context);
  const sleeper = await accounting.spawn(task(0), ["sleep", "1000"]);
  sleeper.kill();
  expect(await sleeper.exited).toEqual({ code: null, signal: "SIGTERM" });
  await expect((await accounting.spawn(task(1), ["no-such-program"])).exited).rejects.toMatchObject({
    code: "COMMAND_NOT_FOUND",
  });
  const closed = join(scratchFolder(), "closed");
  mkdirSync(closed, 0o700);
  const barred = await accounting.spawn(task(2, NOBODY), ["true"], { cwd: closed });
  await expect(barred.exited).rejects.toMatchObject({ code: "COMMAND_NOT_RUNNABLE" });
});

test("bad arguments are refused, and make nothing", async (context) => {
  const { parent, accounting } = opened(context);
  for (const change of [{ job: "../../x" }, { uid: -1 }, { task: 1.5 }, { step: "" }]) {
    await expect(accounting.spawn({ ...task(0), ...change }, ["true"])).rejects.toMatchObject({ code: "BAD_OPTION" });
  }
  await expect(accounting.spawn(task(0), ["true"], { env: { A: "\0start 1" } })).rejects.toMatchObject({
    code: "BAD_OPTION",
  });
  await expect(accounting.add({ ...task(0), pid: 2 ** 31 - 1 })).rejects.toMatchObject({ code: "TARGET_NOT_FOUND" });
  expect(() => openAccounting({ parent: "/tmp" })).toThrow("is not a cgroup");
  expect(parent.dirs.flatMap(subfolders)).toEqual([]);
});

test("a path over PATH_MAX is refused", async (context) => {
  needsRoot(context);
  const deep = scratchCgroup(context).child(Array.from({ length: 15 }, () => "x".repeat(250)).join("/"));
  const accounting = openAccounting({ parent: deep.memoryDir });
  const long = { ...task(0), job: "j".repeat(200), step: "s".repeat(200) };
  await expect(accounting.spawn(long, ["true"])).rejects.toThrow("longer than 4096 bytes");
  expect(existsSync(join(deep.memoryDir, "uid_0"))).toBe(false);
  await accounting.close();
});
