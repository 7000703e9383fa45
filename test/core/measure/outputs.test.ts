// The files of `run`: their names, what a job is spared when they cannot be written, and what they never are.
import { lstatSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Summary } from "../../../src/api/index.js";
import { expandName } from "../../../src/core/report/output-name.js";
import { workload } from "../../harness/build-workload.js";
import { MiB, phaseOf } from "../../harness/figures.js";
import { needsRoot, scratchFolder } from "../../harness/fixtures.js";
import { execute, jobgauge, Running, runCommand, sidecarOf, summaryIn } from "../../harness/process.js";
import { readAll } from "../../harness/recordings.js";

const IN_JOB = { ...process.env, SLURM_JOB_ID: "42" };
const read = (...path: string[]): string => readFileSync(join(...path), "utf8");
const summaryAt = (...path: string[]): Summary => JSON.parse(read(...path));

test.for([
  ["%t", { SLURM_PROCID: "0", OMPI_COMM_WORLD_RANK: "3" }, "3"],
  ["%t", { SLURM_PROCID: "0", PMI_RANK: "4" }, "4"],
  ["%3t", { PBS_TASKNUM: "1", PMIX_RANK: "5" }, "005"],
  ["%A_%a", { PBS_JOBID: "7[2].head", PBS_ARRAY_ID: "7[].head", PBS_ARRAY_INDEX: "2" }, "7_2"],
  ["%x.json", { SLURM_JOB_NAME: "../%j $&" }, ".._%j $&.json"],
  ["%x/a", { SLURM_JOB_NAME: ".." }, "_/a"],
  ["%x", { SLURM_JOB_NAME: "-" }, "_"],
  ["50%.%q%", {}, "50%.%q%"],
] as const)("the name %s with %j is %s", ([pattern, env, name]) => {
  expect(expandName(pattern, env)).toBe(name);
});

test("in a job, a recording that exists is kept, and the new one gets the next name", async () => {
  const cwd = scratchFolder();
  for (const word of ["first", "second", "third"]) {
    const result = await execute([jobgauge, "run", "--record", "job-%j.jgr", "echo", word], { cwd, env: IN_JOB });
    expect(result).toMatchObject({ code: 0, stdout: `${word}\n` });
  }
  const wordIn = async (name: string) => [name, (await readAll(join(cwd, name))).summary.command?.[1]];
  expect(await Promise.all(readdirSync(cwd).map(wordIn))).toEqual([
    ["job-42.jgr", "first"],
    ["job-42.run2.jgr", "second"],
    ["job-42.run3.jgr", "third"],
  ]);
});

test("in a job, a missing folder is made, and made again if the job removes it", async () => {
  const cwd = scratchFolder();
  const options = ["--summary", "a/b/s.json", "--html", "c/p.html", "--record", "%j/r.jgr"];
  expect((await execute([jobgauge, "run", ...options, "mv", "a", "c", "42"], { cwd, env: IN_JOB })).code).toBe(0);
  expect(summaryAt(cwd, "a/b/s.json").complete).toBe(true);
  expect(read(cwd, "c/p.html")).toContain("</html>");
  expect((await readAll(join(cwd, "42/r.jgr"))).summary.complete).toBe(true);
});

test.for([
  [["-q", "--summary", "/etc/passwd/s.json"], /warning: --summary: cannot write/],
  [["-q", "--html", "/usr"], /warning: --html: cannot write/],
  [["-q", "--record", "/sys/none/r.jgr"], /warning: --record: cannot write/],
  [["--scope", "task"], /warning: the task scope is not available/],
] as const)("in a job, %j gives a warning and the table, and the command runs", async ([options, warning]) => {
  const result = await execute([jobgauge, "run", ...options, "sh", "-c", "echo ran; exit 3"], { env: IN_JOB });
  expect(result).toMatchObject({ code: 3, stdout: "ran\n", stderr: expect.stringMatching(warning) });
  expect(result.stderr).toMatch(/total\n.*request/s);
});

test("in a job, wrong usage still stops the command", async () => {
  const result = await execute([jobgauge, "run", "--interval", "5", "echo", "ran"], { env: IN_JOB });
  expect(result).toMatchObject({ code: 125, stdout: "" });
});

test("a job can copy and empty its temporary folder, and its marks still count", async () => {
  const script = 'ls -A "$TMPDIR"; jobgauge-mark before; find "$TMPDIR" -mindepth 1 -delete; jobgauge-mark after';
  const result = await execute(runCommand(["sh", "-c", script]), { env: { ...process.env, TMPDIR: scratchFolder() } });
  expect(result.stdout).toMatch(/^\{/);
  expect(summaryIn(result).phases.map(({ name }) => name)).toEqual(["before", "after"]);

  const { stdout } = await execute([jobgauge, "run", "/usr/bin/printenv", "JOBGAUGE_SOCKET"], { env: {} });
  expect(stdout).toMatch(/^\/(?!tmp\/).*socket\n$/);
});

test("if the sampler is killed, the table and the summary come, and cannot pass for an earlier run's", async () => {
  const cwd = scratchFolder();
  const run = (...steps: string[]) => [
    jobgauge,
    "run",
    "--summary",
    "now.json",
    "--html",
    "now.html",
    workload,
    ...steps,
  ];
  await execute(run("take:50", "mark:held"), { cwd });
  writeFileSync(join(cwd, "before.json"), read(cwd, "now.json"));

  const running = new Running(run("mark:grows", "take:150", "say:held", "wait", "say:ended"), { cwd });
  await running.until("held\n");
  await expect.poll(() => summaryAt(cwd, "now.json").memory.peakNeededBytes).toBeGreaterThan(149 * MiB);
  // The launcher is told just after the disk is, and each mark's report follows the one before.
  const { wallSeconds } = summaryAt(cwd, "now.json");
  await expect.poll(() => summaryAt(cwd, "now.json").wallSeconds).toBeGreaterThan(wallSeconds);
  process.kill(sidecarOf(running.pid), "SIGKILL");
  expect(await running.finish()).toMatchObject({
    code: 0,
    stdout: "held\nended\n",
    stderr: expect.stringMatching(/killed by signal 9.* 15\d MiB .*grows\n.*a guess/s),
  });
  const summary = summaryAt(cwd, "now.json");
  expect(summary).toMatchObject({ complete: false, exit: null, postMortem: null, request: { guess: true } });
  expect(phaseOf(summary, "grows").memory.peakNeededBytes).toBeGreaterThan(149 * MiB);
  expect(readdirSync(cwd)).not.toContain("now.html");
  expect(read(cwd, "now.json.jobgauge-old")).toBe(read(cwd, "before.json"));
  const compared = await execute([jobgauge, "compare", "before.json", "now.json", "--fail-above", "10%"], { cwd });
  expect(compared).toMatchObject({ code: 1, stderr: expect.stringContaining("rose by more than is allowed") });

  await execute(run("mark:held"), { cwd });
  expect(readdirSync(cwd).filter((name) => name.startsWith("now"))).toEqual(["now.html", "now.json"]);
});

test("a summary is written through a link, and keeps its permissions", async () => {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, "kept"));
  writeFileSync(join(cwd, "kept/s.json"), "earlier", { mode: 0o600 });
  symlinkSync("kept/s.json", join(cwd, "link"));
  await execute([jobgauge, "run", "--summary", "link", "true"], { cwd });
  expect(lstatSync(join(cwd, "link")).isSymbolicLink()).toBe(true);
  expect(summaryAt(cwd, "link").complete).toBe(true);
  expect(statSync(join(cwd, "link")).mode & 0o777).toBe(0o600);
  expect(readdirSync(join(cwd, "kept"))).toEqual(["s.json"]);
});

test("a full disk cuts no output short, and loses no earlier one", async (context) => {
  needsRoot(context);
  const script = `mount -t tmpfs -o size=64k small "$0" && cd "$0"
    "$1" run -q --summary s.json true; echo page >p.html; echo report >r.html; cp s.json "$2/earlier"
    cat /dev/zero >filler
    "$1" report s.json -o r.html; echo "report $?"
    "$1" run -q --summary s.json --html p.html false
    rm filler; cp -a . "$2/after"`;
  const kept = scratchFolder();
  const result = await execute(["unshare", "--mount", "sh", "-c", script, scratchFolder(), jobgauge, kept]);
  expect(result).toMatchObject({ stdout: "report 1\n", stderr: expect.stringMatching(/s.json: no space.*total/s) });
  const after = readdirSync(join(kept, "after")).map((name) => [name, read(kept, "after", name)]);
  expect(Object.fromEntries(after)).toEqual({
    "p.html.jobgauge-old": "page\n",
    "r.html": "report\n",
    "s.json.jobgauge-old": read(kept, "earlier"),
  });
});
