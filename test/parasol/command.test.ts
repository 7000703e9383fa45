import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MiB } from "../../src/base/units.js";
import { Batch, survey } from "../../src/parasol/batch.js";
import { readJobList } from "../../src/parasol/list/job-list.js";
import { ListRun } from "../../src/parasol/list/list-run.js";
import { DEFAULT_SETTINGS } from "../../src/parasol/settings.js";
import { jobgauge, stateOf } from "../harness/process.js";
import { gated, leastMiB, noted, resultsIn, test } from "./site.js";

test("a list runs, and the table shows the failures, their logs and a -ram that is enough", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const large = `python3 -c 'import mmap, time; m = mmap.mmap(-1, 200 << 20); time.sleep(0.3)'`;
  const lines = ["\uFEFF# a comment\r", "\r", `${large}\r`, 'echo "$GREETING" | tr a-z A-Z; exit 3\r', "kill -SEGV $$"];
  const { code, stdout, stderr } = await site.run(lines, "--env", "GREETING=oh no").finished;

  expect({ code, stderr }).toEqual({ code: 1, stderr: "" });
  expect(stdout).toMatch(/^jobgauge: 3 jobs, 1 succeeded, 2 failed\n/);
  expect(stdout).toMatch(/^ +5 +SIGSEGV .* kill -SEGV \$\$$/m);
  const [, log = ""] = /^ +4 +3 .* exit 3\n +log: (\S+) \(ran on localhost\)/m.exec(stdout) ?? [];
  expect(readFileSync(log, "utf8")).toBe("OH NO\n");
  expect(stdout).toContain("--ram 512m (jobgauge) or -ram=512m (para)");
  const ram = leastMiB(stdout);
  expect(ram).toBeLessThan(320);
  expect(await site.run([large], "--fresh", "--ram", `${ram}m`).finished).toMatchObject({ code: 0 });
});

test("40 failing jobs on one node are 40 failures", async ({ expect, startSite }) => {
  const site = await startSite();
  const finished = await site.run(Array(40).fill(`${noted("a")}; false`), "--json").finished;
  expect(finished.code).toBe(1);
  const expected = Array.from({ length: 40 }, (_, index) => ({ line: index + 1, exit: { code: 1, signal: null } }));
  expect(resultsIn(finished)).toMatchObject(expected);
  expect(finished.stderr).toMatch(/^jobgauge: 40 jobs, 40 failed\n/);
  expect(finished.stderr.match(/ log: /g)).toHaveLength(40);
  expect(site.starts()).toHaveLength(40);
});

test("retries raise the memory as far as a machine allows, and only the last try is reported", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const lines = ["python3 -c 'import mmap; mmap.mmap(-1, 300 << 20)'", "ulimit -v >>limits; false"];
  const finished = await site.run(lines, "--ram=100m", "--retries=2", "--ram-factor=5", "--json").finished;
  expect(resultsIn(finished)).toMatchObject([
    { command: lines[0], exit: { code: 0 }, tries: 2, memory: { limitBytes: 500 * MiB } },
    { exit: { code: 1 }, tries: 3 },
  ]);
  expect(site.lines("limits").map((kiB) => Number(kiB) / 1024)).toEqual([100, 500, 2048]);
  expect(Number(/-ram=(\d+)m/.exec(finished.stderr)?.[1])).toBeGreaterThan(300);
});

test("after kill -9 and a restart of the hub, running again picks up, resubmits and repeats nothing", async ({
  expect,
  startSite,
}) => {
  const site = await startSite(2);
  const lines = [
    noted("done"),
    `${noted("failed")}; false`,
    gated("a"),
    gated("b", "go-b"),
    noted("queued"),
    noted("held"),
  ];
  // The hub starts a burst in any order, and the gated jobs must not take both CPUs first.
  const first = site.run(lines.slice(0, 4), "--json", "--max-cpus=2");
  await site.started("done", "failed", "a", "b");
  await first.until(/(.*\n){2}/);
  first.child.kill("SIGKILL");
  await first.finished;
  const second = site.run(lines, "--max-cpus=3");
  await expect.poll(() => site.cluster.listed()).toHaveLength(3);
  second.child.kill("SIGKILL");
  await second.finished;
  await site.cluster.stopHub();
  await site.cluster.startHub();
  site.write("go-b");
  await expect.poll(() => site.cluster.listed()).toHaveLength(1);

  const third = site.run(lines, "--json");
  await site.started("done", "failed", "a", "b", "queued", "held");
  site.write("go");
  const finished = await third.finished;
  expect(resultsIn(finished).map(({ line, exit, earlier }) => [line, exit.code, earlier])).toEqual([
    [1, 0, true],
    [2, 1, true],
    [3, 0, false],
    [4, 0, false],
    [5, 0, false],
    [6, 0, false],
  ]);
  expect(finished.code).toBe(1);
  expect(site.starts()).toHaveLength(6);
});

test("after a power cut the lost job runs again, and a job of another batch with its old id is left alone", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const first = site.run([gated("a")]);
  await site.started("a");
  first.child.kill("SIGKILL");
  await site.cluster.crash();
  site.cluster.forgetIds();
  await site.cluster.start();
  expect(await site.cluster.parasol("-printId", "add", "job", "sleep 600")).toBe("1\n");

  const second = site.run([gated("a")]);
  await site.started("a", "a");
  second.child.kill("SIGTERM");
  expect((await second.finished).stderr).toContain("a job was lost on localhost, and will run again");
  expect(await site.cluster.listed()).toEqual(["sleep 600"]);
});

test("Ctrl-C on a terminal removes the batch's jobs and no others, and the next run finishes them", async ({
  expect,
  startSite,
}) => {
  const site = await startSite(2);
  await site.cluster.parasol("-cpu=64", "add", "job", "another batch");
  const lines = [noted("done"), gated("a"), gated("b"), gated("c"), gated("d")];
  const command = site.commandLine(lines, "--max-cpus=3").join(" ");
  const terminal = site.execute(["script", "-qec", `TERM=xterm exec ${command}`, "/dev/null"]);
  await terminal.until(/1 of 5 done, 0 failed, 2 running, 2 waiting/);
  await expect.poll(() => site.starts()).toHaveLength(3);
  const interrupted = site.starts().filter((name) => name !== "done");
  terminal.type("\x03");
  await terminal.until(/5 jobs, 1 succeeded, 4 did not finish/);
  expect((await terminal.finish()).code).toBe(130);
  expect(await site.cluster.listed()).toEqual(["another batch"]);
  expect(interrupted.map((name) => stateOf(Number(site.lines(`${name}.pid`)[0])))).toEqual([null, null]);

  site.write("go");
  expect(await site.run(lines).finished).toMatchObject({ code: 0, stdout: expect.stringContaining("5 succeeded") });
  expect(site.starts()).toEqual([...interrupted, "done", "a", "b", "c", "d"].toSorted());
});

test("a run that is interrupted while it finishes an earlier run's kill starts nothing", async ({
  expect,
  startSite,
  onTestFinished,
}) => {
  const site = await startSite();
  const settings = { ...DEFAULT_SETTINGS, dir: site.dir, program: site.cluster.program, heartbeatMs: 500 };
  site.write("jobs.txt", `trap '' TERM; ${gated("a")}`);
  const entries = readJobList(join(site.cwd, "jobs.txt"));
  const plan = { cpus: 1, memoryBytes: 100 * MiB, env: {}, cwd: site.cwd, retries: 0, memoryFactor: 1 };
  const begin = async () => {
    const batch = await Batch.open(settings, await survey(settings));
    onTestFinished(() => batch.close());
    const list = new ListRun(batch, entries, plan, () => {});
    return { batch, list, running: list.run() };
  };
  const first = await begin();
  await site.started("a");
  await Promise.allSettled([first.list.interrupt(), first.batch.close(), first.running]);

  const second = await begin();
  await second.list.interrupt();
  expect(second.batch.issued()).toEqual([]);
  await second.running;
  expect(site.starts()).toEqual(["a"]);
});

test("an earlier run is cleared only by --fresh, which spares the user's files and a copy's original", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const first = site.run([gated("a")]);
  await site.started("a");
  first.child.kill("SIGKILL");
  const { runFolder } = site;
  writeFileSync(join(site.dir, "mine"), "");

  expect((await site.run([noted("b")]).finished).stderr).toMatch(/unfinished job that the list lacks.*--fresh/);
  mkdirSync(join(site.cwd, "elsewhere"));
  const moved = site.commandLine([gated("a")]).with(3, "../jobs.txt");
  expect((await site.execute(["env", "-C", "elsewhere", ...moved]).finished).stderr).toContain("was started from");
  expect(await site.run(["true"], "--fresh", "--ram=1t").finished).toMatchObject({ code: 1 });
  expect(await site.run(["cat {check in exists none}"], "--fresh").finished).toMatchObject({ code: 1 });
  cpSync(site.dir, `${site.dir}-copy`, { recursive: true });
  expect(await site.run(["true"], "--fresh", "--dir", `${site.dir}-copy`).finished).toMatchObject({ code: 0 });
  expect(await site.cluster.listed()).toHaveLength(1);

  expect(await site.run([noted("b")], "--fresh").finished).toMatchObject({ code: 0 });
  expect(stateOf(Number(site.lines("a.pid")[0]))).toBeNull();
  expect([runFolder, join(site.dir, "mine")].map((path) => existsSync(path))).toEqual([false, true]);
});

test("--dry-run lists the jobs from standard input and changes nothing", async ({ expect, startSite }) => {
  const site = await startSite();
  const running = site.execute([jobgauge, "parasol", "run", "-", "--dir", site.dir, "--dry-run", "--json"]);
  running.type("# one job\ntrue\n");
  expect(await running.finish()).toMatchObject({ code: 0, stdout: '{"line":2,"command":"true"}\n' });
  expect(existsSync(site.dir)).toBe(false);
});

test("--parasol names the program", async ({ expect, startSite }) => {
  const site = await startSite();
  const program = site.meddler(`echo "$*" >>"${site.cwd}/calls"`);
  expect(await site.run(["true"], "--parasol", program).finished).toMatchObject({ code: 0 });
  expect(site.lines("calls")).toContainEqual(expect.stringContaining("add job"));
});

test("wrong usage exits 2, and what cannot be done exits 1, each with its reason", async ({ expect, startSite }) => {
  const site = await startSite();
  for (const [options, code, reason] of [
    [["--ram", "4"], 2, "at least 16M"],
    [["--env", "NOT_SET_ANYWHERE"], 2, "a variable that is set"],
    [["--ram-factor", "2"], 2, "without --retries"],
    [["--cpu", "3", "--max-cpus", "2"], 2, "no job could run"],
    [["--cpu", "64"], 1, "no machine has 64 CPUs"],
    [["--dir", "here"], 1, "white space"],
    [["--env", `LONG=${"x".repeat(102_400)}`], 1, "line 1 and --env are over 100 KiB"],
  ] as const) {
    const stderr = expect.stringContaining(reason);
    expect(await site.run(["true"], ...options).finished).toMatchObject({ code, stdout: "", stderr });
  }
  expect(existsSync(site.dir)).toBe(false);
});
