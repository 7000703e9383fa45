import { expect, test } from "vitest";
import { workload } from "../harness/build-workload.js";
import { cgroupsMadeByRun } from "../harness/cgroups.js";
import { expectNeeded } from "../harness/figures.js";
import { HOLD } from "../harness/holding.js";
import { execute, type Finished, jobgauge, jobgaugeMark, Running, summarize, summaryIn } from "../harness/process.js";

/** The help of a command, and of each that it lists. */
async function helpTree(command: string[]): Promise<(Finished & { name: string })[]> {
  const help = await execute([...command, "--help"]);
  const listed = /^Commands:\n((?:.+\n)+)/m.exec(help.stdout)?.[1]?.match(/(?<=^ {2})(?!help)[a-z-]+/gm) ?? [];
  const below = await Promise.all(listed.map((name) => helpTree([...command, name])));
  return [{ ...help, name: command.slice(1).join(" ") }, ...below.flat()];
}

test("every command's --help has an example", async () => {
  const helps = [...(await helpTree([jobgauge])), ...(await helpTree([jobgaugeMark]))];
  expect(helps.map(({ name }) => name)).toEqual(expect.arrayContaining(["run", "cray ramp-up", "parasol run"]));
  for (const help of helps) {
    expect(help).toMatchObject({
      name: help.name,
      code: 0,
      stdout: expect.stringMatching(/^Usage:.*Example/s),
      stderr: "",
    });
  }
});

test.for([
  [[], 2, /Usage: jobgauge/],
  [["wacth"], 2, /unknown command 'wacth'.*watch/s],
  [["watch"], 2, /one of --cgroup, --pid and --job/],
  [["watch", "--pid", "1", "--job", "2"], 2, /cannot be used with/],
  [["watch", "--pid", "me"], 2, /--pid.*a process id/],
  [["watch", "--pid", "1", "--duration", "10"], 2, /--duration.*with its unit/],
  [["watch", "--pid", "2147483647"], 1, /process 2147483647/],
  [["watch", "--cgroup", "/sys/fs/cgroup/no-such"], 1, /no cgroup at \/sys\/fs\/cgroup\/no-such/],
  [["watch", "--pid", "1", "--summary", "/no/such/file"], 1, /cannot write \/no\/such\/file/],
  [["watch", "--pid", "1", "--mark-socket", "/no/such/socket"], 1, /cannot listen for marks at \/no\/such\/socket/],
  [["bench", "--rates", "100,fast"], 2, /--rates/],
] as const)("jobgauge %j exits %i", async ([words, code, message]) => {
  expect(await execute([jobgauge, ...words])).toMatchObject({
    code,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});

test("watch --pid measures a running process for as long as it is told", async () => {
  const running = new Running([workload, "forks:2", "take:50", "join", ...HOLD, "reap"]);
  await running.until("held");
  const summary = summaryIn(
    await execute([jobgauge, "watch", "--pid", String(running.pid), "--duration", "200ms", "--summary", "-"]),
  );
  expectNeeded(summary, 100, 0.1);
  expect(summary.watched).toEqual({ pid: running.pid });
  expect(summary.wallSeconds).toBeGreaterThan(0.19);
});

test("doctor names the scope that run then uses", async () => {
  const diagnosis = JSON.parse((await execute([jobgauge, "doctor", "--json"])).stdout);
  expect(diagnosis.scope).toBe((await summarize(["true"])).source.scope);
  expect(diagnosis.scopes.map(({ scope }: { scope: string }) => scope)).toEqual(["job", "task", "command", "tree"]);
});

test("bench gives a line for each rate and number of targets, and leaves nothing", async () => {
  const { stdout } = await execute([
    jobgauge,
    "bench",
    "--rates",
    "100,1000",
    "--targets",
    "1,3",
    "--spikes",
    "2",
    "--json",
  ]);
  const trials = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(trials.map(({ targets, rateHz }) => [targets, rateHz])).toEqual([
    [1, 100],
    [1, 1000],
    [3, 100],
    [3, 1000],
  ]);
  for (const trial of trials) {
    expect(trial.achievedHz).toBeGreaterThan(0);
    expect(trial.cpuSecondsPerTick).toBeGreaterThan(0);
    expect(trial.latenessP99Seconds).toBeGreaterThanOrEqual(trial.latenessP50Seconds);
    expect(trial.spikes.at(-1)).toMatchObject({ holdSeconds: 0.02, spikes: 2 });
  }
  // A spike of 20 ms spans two ticks even at 100 Hz. A busy host can still keep the sampler from one or two.
  const caught = trials.map(({ spikes }) => spikes.at(-1).caught);
  expect(Math.min(...caught)).toBeGreaterThanOrEqual(1);
  expect(caught.reduce((sum, count) => sum + count)).toBeGreaterThanOrEqual(6);
  expect(cgroupsMadeByRun()).toEqual([]);
});

test("an interrupted bench leaves nothing", async () => {
  const running = new Running([jobgauge, "bench", "--targets", "3", "--spikes", "1000"]);
  await running.until("achieved");
  running.child.kill("SIGINT");
  expect((await running.finished).code).toBe(130);
  expect(cgroupsMadeByRun()).toEqual([]);
});
