import { execFileSync } from "node:child_process";
import {
  closeSync,
  constants,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import { expectNeeded, MiB, phaseOf } from "../../harness/figures.js";
import { needsCgroups, needsRoot, scratchFolder } from "../../harness/fixtures.js";
import { execute, jobgauge, Running, runCommand, sidecarOf, summaryIn } from "../../harness/process.js";
import { readAll } from "../../harness/recordings.js";

const newFile = (): string => join(scratchFolder(), "run.jgr");
const report = (...words: string[]) => execute([jobgauge, "report", ...words]);
const summaryOrNull = (file: string) =>
  readAll(file).then(
    ({ summary }) => summary,
    () => null,
  );

test("report gives the very table and JSON that run gave", async () => {
  const file = newFile();
  const steps = ["mark:load", "take:60", "spin:300", "mark:é 🙂", "free", "spin:50"];
  const run = await execute(runCommand([workload, ...steps], "--record", file));
  expect(await report(file)).toMatchObject({ code: 0, stdout: run.stderr, stderr: "" });
  expect((await report(file, "--format", "json")).stdout).toBe(run.stdout);
  const { buckets, summary } = await readAll(file);
  expect(Math.max(...buckets.map(({ peak = 0 }) => peak))).toBe(summary.memory.peakNeededBytes);
});

test("--resolution gives every sample, or buckets of that width", async () => {
  const [every, coarse] = [newFile(), newFile()];
  const command = [workload, "spin:700"];
  await execute(runCommand(command, "--record", every, "--resolution", "1ms"));
  await execute(runCommand(command, "--record", coarse, "--resolution", "200ms"));
  const fine = await readAll(every);
  // The readings at the start and the end are not ticks.
  expect(fine.buckets).toHaveLength(fine.summary.sampling.ticks + 2);
  const slots = (await readAll(coarse)).buckets.map(({ seconds }) => Math.floor(seconds / 0.2));
  expect(slots.length).toBeGreaterThanOrEqual(3);
  expect(new Set(slots).size).toBe(slots.length);
});

test("watch records too, and a recording can go through a pipe", async () => {
  const script = `${jobgauge} watch --pid $$ --duration 50ms -q --record - | ${jobgauge} report --json -`;
  const { stdout, stderr } = await execute(["sh", "-c", script]);
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toMatchObject({ complete: true, source: { scope: "tree" } });
});

test("outside a job, the name is filled in, and a file that exists is kept unless asked", async () => {
  const folder = scratchFolder();
  const env = { ...process.env, SLURM_STEP_ID: "3", SLURM_PROCID: "7" };
  const file = join(folder, `${hostname().split(".")[0]}-none.3.7`);
  const run = (...options: string[]) =>
    execute(runCommand(["echo", "ran"], "--record", join(folder, "%h-%j.%s.%t"), ...options), { env });
  writeFileSync(file, "precious".repeat(10_000));
  expect(await run()).toMatchObject({ code: 125, stdout: "", stderr: expect.stringContaining("--overwrite") });
  expect((await run("--overwrite", "--scope", "task")).code).toBe(125);
  expect(readFileSync(file, "utf8")).toBe("precious".repeat(10_000));
  expect((await run("--overwrite")).code).toBe(0);
  expect(await readAll(file)).toMatchObject({ warnings: [], summary: { command: ["echo", "ran"] } });
});

test.for([
  [["--record", "missing/x.jgr"], "missing/x.jgr"],
  [["--record", "x", "--summary", "./x"], "name the same file"],
  [["--resolution", "1ms"], "without --record"],
  [["--record", "x", "--html", "missing/x.html"], "--html"],
] as const)("%j is refused before the command starts", async ([options, message]) => {
  const cwd = scratchFolder();
  const result = await execute([jobgauge, "run", ...options, "--", "touch", "ran"], { cwd });
  expect(result).toMatchObject({ code: 125, stderr: expect.stringContaining(message) });
  expect(readdirSync(cwd)).toEqual([]);
});

test("a command that cannot be run leaves no recording in the way of the next try", async () => {
  const file = newFile();
  expect((await execute(runCommand(["no-such-program"], "--record", file))).code).toBe(127);
  expect(existsSync(file)).toBe(false);
});

test("a file being written can be reported on, and after kill -9 it has the peaks and marks", async () => {
  const file = newFile();
  const steps = ["mark:first", "take:120", "mark:held", "free", "mark:second", "take:40", "say:held", "wait"];
  const run = new Running(runCommand([workload, ...steps], "--record", file));
  await run.until("held\n");
  await expect
    .poll(async () => (await summaryOrNull(file))?.phases[2]?.memory.peakNeededBytes)
    .toBeGreaterThan(39 * MiB);
  expect(await report(file)).toMatchObject({ code: 0, stderr: expect.stringContaining("still being written") });

  for (const pid of [run.pid, sidecarOf(run.pid)]) process.kill(pid, "SIGSTOP");
  for (const pid of [sidecarOf(run.pid), run.pid]) process.kill(pid, "SIGKILL");
  await run.finish();
  const summary = summaryIn(await report(file, "--format", "json"));
  expect(summary).toMatchObject({ complete: false, exit: null, postMortem: null });
  expectNeeded(phaseOf(summary, "first"), 120);
  expectNeeded(phaseOf(summary, "second"), 40);
  // The next run clears away what this one left.
  await execute(runCommand(["true"]));
});

test("a recording cut off near the limit has a post-mortem", async (context) => {
  needsCgroups(context);
  const file = newFile();
  const steps = ["mark:grows", "take:190", "say:held", "wait"];
  const run = new Running(runCommand([workload, ...steps], "--record", file, "--memory-limit", "200M"));
  await run.until("held\n");
  await expect.poll(async () => (await summaryOrNull(file))?.postMortem?.memory.heapBytes).toBeGreaterThan(175 * MiB);
  process.kill(sidecarOf(run.pid), "SIGKILL");
  await run.finish();

  const { summary, details } = await readAll(file);
  expect(summary).toMatchObject({ postMortem: { cause: "cut-off", phase: "grows" }, request: { guess: true } });
  expect(summary.postMortem?.memory.heapBytes).toBeGreaterThan(175 * MiB);
  expect(details.length).toBeGreaterThan(0);
  expect((await report(file)).stdout).toMatch(/^jobgauge: NEAR THE LIMIT .* "grows"/);
});

test("a disk that fills up stops the recording, and nothing else", async (context) => {
  needsRoot(context);
  const folder = scratchFolder();
  const marks = Array.from({ length: 200 }, (_, index) => `mark:${"x".repeat(100)}${index}`);
  const run = runCommand(["sh", "-c", `${workload} take:50 ${marks.join(" ")}; exit 3`], "--record", `${folder}/x.jgr`);
  const script = `mount -t tmpfs -o size=8k small "$0" && "$@"`;
  const result = await execute(["unshare", "--mount", "sh", "-c", script, folder, ...run]);
  expect(result).toMatchObject({ code: 3, stderr: expect.stringContaining("has stopped: no space left on device") });
  expect(summaryIn(result)).toMatchObject({ complete: true, phases: { length: 200 } });
  expectNeeded(summaryIn(result), 50);
});

test("a disk that takes nothing holds up neither the command nor its figures", async () => {
  const file = newFile();
  execFileSync("mkfifo", [file]);
  const pipe = openSync(file, constants.O_RDWR | constants.O_NONBLOCK);
  onTestFinished(() => closeSync(pipe));
  expect(() => {
    for (;;) writeSync(pipe, Buffer.alloc(4096));
  }).toThrow("EAGAIN");

  const result = await execute(runCommand(["sh", "-c", `${workload} take:50 mark:held; exit 3`], "--record", file));
  expect(result).toMatchObject({ code: 3, stderr: expect.stringContaining("has stopped: the disk has taken nothing") });
  expectNeeded(phaseOf(summaryIn(result), "held"), 50);
});
