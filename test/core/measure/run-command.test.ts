import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../harness/build-workload.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { execute, jobgauge, summarize } from "../../harness/process.js";

test("the table goes to standard error, with no colour, and standard output is the command's", async () => {
  const result = await execute([jobgauge, "run", "--", "sh", "-c", "jobgauge-mark greet; echo hello"]);
  expect(result).toMatchObject({
    code: 0,
    stdout: "hello\n",
    stderr: expect.stringMatching(/greet\n.*total\n.*request/s),
  });
  expect(result.stderr).not.toContain("\u001b");
});

test("options after the command's name are the command's", async () => {
  expect(await execute([jobgauge, "run", "-q", "echo", "--quiet", "--", "-q"])).toMatchObject({
    stdout: "--quiet -- -q\n",
    stderr: "",
  });
});

test("the summary has every field that is promised", async () => {
  const number = expect.any(Number);
  const summary = await summarize(["sh", "-c", "jobgauge-mark one"], "--interval", "500us");
  const figures = {
    wallSeconds: number,
    cpu: { userSeconds: number, systemSeconds: number },
    memory: {
      peakNeededBytes: number,
      chargedExact: expect.any(Boolean),
      startNeededBytes: number,
      overheadBytes: number,
    },
    majorFaults: number,
    energy: null,
    gpus: null,
  };
  expect(summary).toMatchObject({
    schema: 1,
    command: ["sh", "-c", "jobgauge-mark one"],
    host: hostname(),
    startedAt: expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/),
    exit: { code: 0, signal: null },
    complete: true,
    ...figures,
    sampling: { intervalSeconds: 0.0005, ticks: number, missed: number, longestGapSeconds: number },
    phases: [{ id: 1, name: "one", startSeconds: number, ...figures }],
  });
});

test.for([
  [["--intervall", "1ms"], /unknown option '--intervall'.*--interval/s],
  [["--interval", "5"], /--interval.*'5'.*with its unit/],
  [["--interval", "10us"], /--interval.*100us to 1h/],
  [["--scope", "all"], /--scope.*job, task, command, tree/],
  [["--scope", "task"], /the task scope is not available/],
  [["--memory-limit", "lots"], /--memory-limit.*'lots'.*200M/],
  [["--memory-limit", "200"], /--memory-limit.*no unit is in bytes/],
  [["--memory-limit", "1G", "--scope", "tree"], /needs the command scope/],
  [["--summary", "/no/such/folder/out.json"], /--summary: cannot write \/no\/such\/folder\/out.json: no such file/],
  [["--summary", "/usr"], /--summary: cannot write \/usr: /],
] as const)("%j is refused before the command starts", async ([options, message]) => {
  const witness = join(scratchFolder(), "ran");
  expect(await execute([jobgauge, "run", ...options, "--", "touch", witness])).toMatchObject({
    code: 125,
    stderr: expect.stringMatching(message),
  });
  expect(existsSync(witness)).toBe(false);
});

test.for([
  [[], 125, /missing required argument 'command'/],
  [["no-such-program"], 127, /^jobgauge: cannot run "no-such-program": command not found\n$/],
  [["/etc/passwd"], 126, /^jobgauge: cannot run "\/etc\/passwd": permission denied\n$/],
] as const)("the command %j exits %i", async ([command, code, message]) => {
  expect(await execute([jobgauge, "run", "--", ...command])).toMatchObject({
    code,
    stderr: expect.stringMatching(message),
  });
});

test("an earlier summary is replaced, and kept if the command cannot be run", async () => {
  const file = join(scratchFolder(), "summary.json");
  const earlier = "earlier ".repeat(10_000);
  writeFileSync(file, earlier);
  await execute([jobgauge, "run", "--summary", file, "no-such-program"]);
  expect(readFileSync(file, "utf8")).toBe(earlier);
  expect((await execute([jobgauge, "run", "--summary", file, "cat", file])).stdout).not.toContain("earlier");
  expect(JSON.parse(readFileSync(file, "utf8")).command).toEqual(["cat", file]);
});

test("a summary's name can hold the job, step and task", async () => {
  const folder = scratchFolder();
  const env = { ...process.env, SLURM_JOB_ID: "42", SLURM_STEP_ID: "1", SLURM_PROCID: "7" };
  await execute([jobgauge, "run", "--summary", join(folder, "%j.%s-%t-100%%.json"), "true"], { env });
  expect(readdirSync(folder)).toEqual(["42.1-7-100%.json"]);
});

test("a summary can go to a process substitution", async () => {
  const { stdout } = await execute(["bash", "-c", `${jobgauge} run -q --summary >(grep schema) true`]);
  expect(stdout).toContain('"schema": 1');
});

test("if the disk is full at the end, the table is printed despite --quiet and the exit code stands", async () => {
  expect(await execute([jobgauge, "run", "-q", "--summary", "/dev/full", "sh", "-c", "exit 4"])).toMatchObject({
    code: 4,
    stderr: expect.stringMatching(/cannot write \/dev\/full: no space.*total/s),
  });
});

test("the demo shows its programs", async () => {
  expect(await execute(["npm", "run", "--silent", "demo"], { cwd: root })).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/program\n(?=.* sort\n)(?=.* gzip\n)(?=.* dd\n)/s),
  });
});
