import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runOf } from "../../../src/advise/run.js";
import type { Channels, NativeProgram } from "../../../src/base/addon/batch-types.js";
import { spellRequest } from "../../../src/core/advice/spelling.js";
import { threadsPerCore as threadsAmong } from "../../../src/core/linux/cgroup/cpuset.js";
import { type Ending, Summarizer } from "../../../src/core/sampling/summarizer.js";
import { ownJob } from "../../../src/core/schedulers/jobs.js";
import { MiB } from "../../harness/figures.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { SUBJECT, segmentsOf, summaryOf } from "../../harness/summaries.js";

type Stretch = [seconds: number, busyCpus: number];

interface Circumstances extends Partial<Ending> {
  env?: NodeJS.ProcessEnv;
  channels?: Channels;
  stepSeconds?: number;
  threadsPerCore?: number;
  command?: string[];
}

/** A job of 100 MiB on eight CPUs. */
function run(
  stretches: Stretch[],
  { env = {}, channels = {}, stepSeconds = 0.05, threadsPerCore, command, ...ending }: Circumstances = {},
) {
  const busy = stretches.flatMap(([length, cpus]) => Array.from({ length: length / stepSeconds }, () => cpus));
  let used = 0;
  const cpuSeconds = Float64Array.from([0, ...busy], (cpus) => (used += cpus * stepSeconds));
  const seconds = cpuSeconds.map((_, index) => index * stepSeconds);
  const totals = { cpu: { totalSeconds: used, userSeconds: used, systemSeconds: 0 }, oomKills: 0 };
  const segments = segmentsOf([{ mebibytes: 100, endSeconds: busy.length * stepSeconds, channels }]);
  const summarizer = new Summarizer();
  summarizer.add({
    samples: { seconds, neededBytes: seconds.map(() => 100 * MiB), chargedBytes: null, cpuSeconds },
    segments: segments.map((segment) => ({ ...segment, totals })),
  });
  const sampling = { intervalSeconds: 0.001, ticks: 1, missed: 0, throttled: 0, longestGapSeconds: 0 };
  const job = ownJob(null, { SLURM_JOB_ID: "7", SLURM_CPUS_ON_NODE: "8", ...env }, undefined, command)?.job ?? null;
  return summarizer.summary(
    { ...SUBJECT, cpus: 8, job: job && { ...job, threadsPerCore } },
    { exit: { code: 0, signal: null }, complete: true, sampling, postMortem: null, notes: [], ...ending },
  );
}

function program(name: string, wallSeconds: number, busyCpus: number): NativeProgram {
  const nothing = { peakNeededBytes: 0, atJobPeakBytes: 0, recentBytes: 0, readBytes: 0, writeBytes: 0 };
  return { name, processes: 1, wallSeconds, cpuSeconds: wallSeconds * busyCpus, ...nothing };
}

test.for([
  ["one CPU all the time", [[600, 1]], 1, 15],
  ["all eight all the time", [[600, 8]], 8, 15],
  // Three CPUs make the burst 50 s longer, and two would make it 90 s longer.
  [
    "all eight for a twentieth of the time",
    [
      [570, 1],
      [30, 8],
    ],
    3,
    17,
  ],
  ["next to none", [[20, 0.01]], 1, 2],
] satisfies [string, Stretch[], number, number][])("a job that uses %s", ([, stretches, cpus, minutes]) => {
  expect(run(stretches).request).toMatchObject({ cpus, timeSeconds: minutes * 60 });
});

test.for([
  [1, 1],
  [3, 6],
  [6, 8],
] as const)(
  "where a core has two threads, %i that are busy get a core each as far as the job had them",
  ([busy, cpus]) => {
    expect(run([[600, busy]], { threadsPerCore: 2 }).request).toMatchObject({ cpus, timeSeconds: 900 });
  },
);

test("CPUs share cores only if the job has both threads, and its scheduler counts both", () => {
  const sys = scratchFolder();
  const topology = join(sys, "devices/system/cpu/cpu2/topology");
  mkdirSync(topology, { recursive: true });
  writeFileSync(join(topology, "thread_siblings_list"), "2,66\n");
  expect(threadsAmong([2, 3, 66, 67], 4, sys)).toBe(2);
  expect(threadsAmong([2, 3, 4, 5], 4, sys)).toBeUndefined();
  expect(threadsAmong([2, 3, 4, 66, 67, 68], 3, sys)).toBeUndefined();
});

test("readings that are far apart could hide bursts, so the job keeps its CPUs", () => {
  expect(run([[600, 2]], { stepSeconds: 10 }).request.cpus).toBe(8);
});

test("threads that queue for full CPUs call for more, and those that queue beside idle ones do not", () => {
  const channels = { queuedSeconds: 4 * 600, hostCpus: 64 };
  expect(run([[600, 8]], { channels: { ...channels, hostCpus: 10 } }).request.cpus).toBe(10);
  expect(run([[600, 8]], { channels }).request).toMatchObject({ cpus: 12, reasons: [expect.stringMatching(/queued/)] });
  expect(run([[600, 4]], { channels }).request).toMatchObject({ cpus: 4, reasons: [] });
});

test.for([
  ["8000", 16, 240],
  ["200", 13, 195],
  ["120", 8, 120],
] as const)(
  "more CPUs come with memory in proportion, within the %s MiB that the job had",
  ([had, cpus, mebibytes]) => {
    const summary = run([[600, 8]], {
      channels: { queuedSeconds: 8 * 600, hostCpus: 64 },
      env: { SLURM_MEM_PER_NODE: had },
    });
    const reasons = [expect.stringContaining("16 CPUs and 120 MiB would do")];
    expect(summary.request).toMatchObject({ cpus, memoryBytes: mebibytes * MiB, reasons });
    expect(runOf(summary)).toMatchObject({ requestBytes: 120 * MiB, wantedCpus: cpus });
  },
);

test("the CPUs are shared among the job's tasks, and memory by the CPU follows their new number", () => {
  const env = {
    SLURM_NTASKS: "4",
    SLURM_TASKS_PER_NODE: "1,2(x2)",
    SLURM_NODEID: "2",
    SLURM_CPUS_PER_TASK: "4",
    SLURM_MEM_PER_CPU: "500",
  };
  expect(spellRequest(run([[600, 3]], { env }))).toBe(
    "--mem-per-cpu=30M --cpus-per-task=2 --ntasks-per-node=2 --time=00:15:00",
  );
});

test("a job that failed keeps its CPUs and its time, and one that ran out of time is told twice as much", () => {
  const start = Date.parse(SUBJECT.startedAt) / 1000;
  const env = { SLURM_JOB_START_TIME: String(start), SLURM_JOB_END_TIME: String(start + 600) };
  expect(run([[60, 1]], { env, exit: { code: 1, signal: null } }).request).toMatchObject({ cpus: 8, timeSeconds: 600 });
  const exit = { code: null, signal: "SIGTERM" };
  expect(run([[600, 1]], { env, exit }).request).toMatchObject({ cpus: 8, timeSeconds: 1200 });
});

test("the time covers what the job did before the command, in its own request and in the advice on many runs", () => {
  const start = Date.parse(SUBJECT.startedAt) / 1000 - 1800;
  const env = { SLURM_JOB_START_TIME: String(start), SLURM_JOB_END_TIME: String(start + 86_400) };
  const summary = run([[600, 8]], { env });
  expect(summary.request).toMatchObject({ timeSeconds: 3600, reasons: [expect.stringMatching(/ 30.* before.* 15/)] });
  expect(runOf(summary)).toMatchObject({ seconds: 600, secondsOnCpus: expect.closeTo(2400, -1), reasons: [] });
});

test.for([
  [{ readOnceBytes: 60_000 * MiB }, 660],
  [{ "memory.peakWorkingFileBytes": 60_000 * MiB }, 660],
  // The cache held only 100 MiB of this.
  [{ dirtiedBytes: 60_000 * MiB }, 120],
  [{ readOnceBytes: 60_000 * MiB, "io.readBytes": 60_000 * MiB }, 120],
] as const)("the time has room to read from a disk what was found in the cache: %j", ([channels, timeSeconds]) => {
  const summary = run([[30, 8]], { channels });
  expect(summary.request.timeSeconds).toBe(timeSeconds);
  expect(runOf(summary)?.secondsOnCpus).toBeCloseTo(timeSeconds > 120 ? 440 : 30);
});

test("the time has room to write to a disk what the cache took", () => {
  const steps = [{ mebibytes: 100, peakChargedBytes: 60_100 * MiB, channels: { dirtiedBytes: 90_000 * MiB } }];
  expect(summaryOf(steps).request.timeSeconds).toBe(660);
});

test("a job whose ending is not known keeps its CPUs", () => {
  expect(run([[600, 1]], { exit: null, isEndUnknown: true }).request).toMatchObject({ cpus: 8, timeSeconds: null });
});

test("the wait for memory has the wait for pages that were read back, where the pressure stall lacks it", () => {
  const io = { "io.readBytes": 400 * MiB, "memory.refaultedPages": 200 * 256, "waits.ioSeconds": 0.8 };
  const waitWith = (stalled: number) =>
    summaryOf([{ mebibytes: 8, limitBytes: 16 * MiB, channels: { ...io, "waits.memorySeconds": stalled } }]).waits;
  expect([waitWith(0.1).memorySeconds, waitWith(0.6).memorySeconds]).toEqual([0.4, 0.6]);
});

test("a finding names the program that left CPUs idle, and there is none if they were used", () => {
  const programs = [program("bash", 100, 0), program("bwa mem", 30, 8), program("sort", 70, 1)];
  expect(
    run(
      [
        [30, 8],
        [70, 1],
      ],
      { breakdown: { programs, ranks: [] } },
    ).findings,
  ).toEqual(["sort used 1 of 8 CPUs for 70% of the run."]);
  expect(
    run([[100, 8]], { breakdown: { programs: [program("bwa mem", 100, 7), program("gzip", 100, 1)], ranks: [] } })
      .findings,
  ).toEqual([]);
});

test.for([
  ["cpuSeconds", "waited for a CPU for 40%"],
  ["ioSeconds", "file servers for 40%"],
  ["memorySeconds", "for memory for 40%"],
  ["throttledSeconds", "back for 40%"],
] as const)("waits.%s is a finding only when it is a large part of the run", ([wait, words]) => {
  const findingsAt = (seconds: number) => run([[100, 8]], { channels: { [`waits.${wait}`]: seconds } }).findings;
  expect(findingsAt(40)).toEqual([expect.stringContaining(words)]);
  expect(findingsAt(2)).toEqual([]);
});

test.for([
  [3000, 3600],
  [3500, 5400],
] as const)("a job that took %i s of its hour is told %i s, as its queue may allow no more", ([seconds, told]) => {
  const env = { SLURM_JOB_START_TIME: "4000000000", SLURM_JOB_END_TIME: "4000003600" };
  expect(run([[seconds - 60, 8]], { env, stepSeconds: 20 }).request.timeSeconds).toBe(told);
});

test.for([
  [8, 8],
  [7, 8],
  [5, 1],
] as const)("a job on eight CPUs whose %i workers mostly wait is told %i", ([estimatedWorkers, cpus]) => {
  expect(run([[10, 0.5]], { channels: { estimatedWorkers } }).request.cpus).toBe(cpus);
});

test.for([
  ["$(nproc)", 2],
  ["$(($(nproc) - 1))", 3],
  ["$(($(nproc) / 2))", 4],
  ["$(($(nproc) - 7))", 8],
] as const)("make -j %s, which kept two of eight CPUs busy, is told %i", ([jobs, cpus]) => {
  expect(run([[10, 2]], { command: ["sh", "-c", `make -j ${jobs}`] }).request.cpus).toBe(cpus);
});
