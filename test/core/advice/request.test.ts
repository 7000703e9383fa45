import { expect, test } from "vitest";
import { spellRequest } from "../../../src/core/advice/spelling.js";
import { compare } from "../../../src/core/report/compare.js";
import { formatTable } from "../../../src/core/report/table.js";
import type { Ending } from "../../../src/core/sampling/summarizer.js";
import type { Job, Subject } from "../../../src/core/sampling/summary.js";
import { ownJob } from "../../../src/core/schedulers/jobs.js";
import { MiB, requestMiB } from "../../harness/figures.js";
import { type Step, SUBJECT, summaryOf } from "../../harness/summaries.js";

const slurmJob = (env: NodeJS.ProcessEnv = {}) =>
  ownJob(null, { SLURM_JOB_ID: "7", SLURM_CPUS_ON_NODE: "2", SLURM_CPUS_PER_TASK: "2", ...env })?.job ?? null;
const IN_JOB: Partial<Subject> = { job: slurmJob(), source: { kind: "cgroup-v2", scope: "job" } };

/** The job needs 100 MiB and has 1,000, unless the arguments say otherwise. */
function run(step: Partial<Step> = {}, ending: Partial<Ending> = {}, subject: Partial<Subject> = {}) {
  const charged = step.peakChargedBytes ?? 100 * MiB;
  const base = { mebibytes: 100, limitBytes: 1000 * MiB, peakChargedBytes: charged, chargedAtMostBytes: charged };
  return summaryOf([{ ...base, ...step }], { ...IN_JOB, ...subject }, ending);
}

const working = (mebibytes: number) => ({ channels: { "memory.peakWorkingFileBytes": mebibytes * MiB } });
const gapOf = (longestGapSeconds: number) => ({
  sampling: { intervalSeconds: 30, ticks: 1, missed: 0, throttled: 0, longestGapSeconds },
});

test("a run that ended well is told its peak and a margin, in which its executables fit", () => {
  const sure = { memoryBytes: 120 * MiB, leastMemoryBytes: 120 * MiB, guess: false, reasons: [] };
  expect(run(working(8)).request).toMatchObject(sure);
});

test("working files get room, and the table says what the job would survive in", () => {
  const summary = run(working(400));
  expect(summary.request).toMatchObject({ memoryBytes: 576 * MiB, leastMemoryBytes: 120 * MiB, guess: false });
  expect(formatTable(summary, false)).toMatch(
    /--mem=576M \S+ \S+ {2}peak \+ 20% margin \+ 456 MiB for files\n.*400 MiB.*120 MiB/,
  );
});

test("idle file cache gets room for read-ahead, and no more", () => {
  expect(run({ peakChargedBytes: 1000 * MiB }).request).toMatchObject({ memoryBytes: 168 * MiB, guess: false });
});

test.for([
  ["failed", { exit: { code: 1, signal: null } }, /failed/],
  ["was cancelled", { exit: { code: null, signal: "SIGTERM" } }, /SIGTERM/],
  ["was cut off", { exit: null, complete: false }, /a part of the run/],
  ["was watched late", { exit: null, isPartOfJob: true }, /a part of the run/],
] as const)("a run that %s is never told less than it had", ([, ending, reason]) => {
  const { request } = run({}, ending);
  expect(request).toMatchObject({ memoryBytes: 1000 * MiB, leastMemoryBytes: null, guess: true });
  expect(request.reasons).toEqual([expect.stringMatching(reason)]);
});

test.for([
  ["cancelled", /was cancelled/, 1000],
  ["timed-out", /ran out of time/, 1000],
  ["out-of-memory", /ran out of memory/, 2048],
] as const)("a job that its scheduler calls %s is a guess that says so", ([state, reason, mebibytes]) => {
  const job = slurmJob();
  const { request } = run({}, { exit: null }, { job: job && { ...job, state } });
  expect(request).toMatchObject({
    memoryBytes: mebibytes * MiB,
    guess: true,
    reasons: [expect.stringMatching(reason)],
  });
});

test.for([
  [0, /ran out of time/],
  [1800, /SIGTERM/],
] as const)("the time limit is named only when it was the cause: %i s left", ([secondsLeft, reason]) => {
  const end = Date.parse(SUBJECT.startedAt) / 1000 + 1 + secondsLeft;
  const job = slurmJob({ SLURM_JOB_START_TIME: String(end - 3600), SLURM_JOB_END_TIME: String(end) });
  const { request } = run({}, { exit: { code: null, signal: "SIGTERM" } }, { job });
  expect(request.reasons).toEqual([expect.stringMatching(reason)]);
});

test.for([
  [201, 400],
  [300, 608],
] as const)("a job that was killed at 200 MiB with a peak of %d is told %d", ([mebibytes, told]) => {
  expect(requestMiB(run({ mebibytes, limitBytes: 200 * MiB, oomLimitBytes: 200 * MiB, kills: 1 }))).toBe(told);
});

test("a job that was held back at memory.high is told twice that", () => {
  expect(run({ limitBytes: 100 * MiB }).request).toMatchObject({ memoryBytes: 200 * MiB, guess: true });
});

test("a job of which some could not be followed is a guess", () => {
  expect(run({ channels: { truncated: 1 } }).request).toMatchObject({ memoryBytes: 1000 * MiB, guess: true });
});

test("Node.js and .NET are given room for their shares, and a small Node.js program is not", () => {
  const requestFor = (mebibytes: number, sign: string) =>
    requestMiB(run({ mebibytes, channels: { [sign]: mebibytes * MiB } }));
  expect(requestFor(400, "unsizedNodeBytes")).toBe(960);
  expect(requestFor(100, "unsizedNodeBytes")).toBe(120);
  expect(requestFor(400, "unsizedDotnetBytes")).toBe(640);
});

test("outside a job, a limit is nobody's request", () => {
  const { request } = run({}, { exit: { code: 1, signal: null } }, { job: null });
  expect(request).toMatchObject({ memoryBytes: 120 * MiB, guess: true });
});

test.for([
  [{ SLURM_NTASKS: "2", SLURM_TASKS_PER_NODE: "2" }, 512, "--mem=1G --cpus-per-task=1"],
  [{ SLURM_CPUS_ON_NODE: "64" }, 1024, "--mem=1G --cpus-per-task=1"],
  [
    { SLURM_NTASKS: "3", SLURM_NTASKS_PER_NODE: "2", SLURM_TASKS_PER_NODE: "2,1", SLURM_NODEID: "1" },
    512,
    "--mem=1G --cpus-per-task=1 --ntasks-per-node=2",
  ],
] as const)("a failed task of a step with %j had %i MiB, and its line keeps the step's --mem", ([env, share, line]) => {
  const job = slurmJob({ SLURM_MEM_PER_NODE: "1024", SLURM_CPUS_PER_TASK: "1", ...env });
  const summary = run(
    {},
    { exit: { code: 1, signal: null } },
    { job, source: { kind: "cgroup-v2", scope: "task" }, cpus: 1 },
  );
  expect([requestMiB(summary), spellRequest(summary)]).toEqual([share, line]);
});

const FOUR_TASKS = { SLURM_STEP_ID: "0", SLURM_NTASKS: "4", SLURM_TASKS_PER_NODE: "4", SLURM_CPUS_PER_TASK: "1" };

function memoryOfTask(env: NodeJS.ProcessEnv, step: Partial<Step> = {}, scope: "task" | "tree" = "task") {
  const job = slurmJob({ ...FOUR_TASKS, SLURM_CPUS_ON_NODE: "4", ...env });
  return spellRequest(run(step, {}, { job, source: { kind: "cgroup-v2", scope }, cpus: 1 })).split(" ")[0];
}

test.for([
  [{}, "--mem=480M"],
  [{ SLURM_MEM_PER_NODE: "0" }, "--mem=480M"],
  [{ SLURM_MEM_PER_CPU: "250" }, "--mem-per-cpu=120M"],
  [{ SLURM_MEM_PER_CPU: "500", SLURM_CPUS_ON_NODE: "2", SLURM_OVERCOMMIT: "1" }, "--mem-per-cpu=240M"],
  [{ SLURM_MEM_PER_GPU: "500", SLURM_STEP_GPUS: "0,1" }, "--mem-per-gpu=240M"],
] as const)("the line of one of four tasks with %j is for all of them, in any scope", ([env, line]) => {
  expect([memoryOfTask(env), memoryOfTask(env, {}, "tree")]).toEqual([line, line]);
});

test("the shell of salloc is no task", () => {
  expect(memoryOfTask({ SLURM_STEP_ID: "4294967290" }, {}, "tree")).toBe("--mem=120M");
});

test("the limit that four tasks share counts once in their line", () => {
  const env = { SLURM_MEM_PER_NODE: "1024" };
  const limitBytes = 1024 * MiB;
  expect(memoryOfTask(env, { limitBytes, kills: 1, oomLimitBytes: limitBytes })).toBe("--mem=2G");
  expect(memoryOfTask(env, { limitBytes, channels: { unsizedJvmBytes: 100 * MiB } })).toBe("--mem=960M");
  expect(memoryOfTask(env, { limitBytes, channels: { unsizedJvmBytes: 110 * MiB } })).toBe("--mem=1G");
});

test.for([null, 3600, 300])("a job that may have asked for a signal unseen keeps its limit of %j s", (limit) => {
  const timeOf = (facts: Partial<Job>, subject: Partial<Subject> = {}, channels = {}) => {
    const job = IN_JOB.job && { ...IN_JOB.job, timeLimitSeconds: limit, ...facts };
    return run({ endSeconds: 10, channels }, {}, { job, ...subject }).request.timeSeconds;
  };
  const timesOf = (facts: Partial<Job>) => [
    timeOf(facts, { command: null }),
    timeOf(facts, { source: { kind: "cgroup-v2", scope: "task" } }),
    timeOf(facts, {}, { remoteLaunchers: 1 }),
    timeOf({ ...facts, catchesSignals: true }),
  ];
  expect(timesOf({})).toEqual([limit, limit, limit, limit]);
  expect(timesOf({ isSubmitLineRead: true })).toEqual([120, 120, 120, 120]);
  expect([timeOf({}), timeOf({ areScriptsRead: true }, { command: null })]).toEqual([120, 120]);
});

test("a job whose scripts could not be read keeps all that it had", () => {
  const job = IN_JOB.job && { ...IN_JOB.job, timeLimitSeconds: 3600, isSubmitLineRead: true, areScriptsRead: false };
  expect(run({}, {}, { job, cpus: 4 }).request).toMatchObject({
    memoryBytes: 1000 * MiB,
    cpus: 4,
    timeSeconds: 3600,
    guess: true,
  });
});

test("a job whose script uses the variable with its memory keeps that, but one of its several commands does not", () => {
  const job = IN_JOB.job && { ...IN_JOB.job, memoryVariable: "SLURM_MEM_PER_NODE" };
  expect(run({}, {}, { job }).request).toMatchObject({
    memoryBytes: 1000 * MiB,
    reasons: [expect.stringMatching(/uses SLURM_MEM_PER_NODE, .* 120 MiB would do/)],
  });
  expect(requestMiB(run({}, {}, { job, task: { memoryBytes: null, cpus: 1, timeSeconds: null } }))).toBe(120);
  expect(run({ channels: { "memory.peakOthersBytes": 50 * MiB } }, {}, { job }).request).toMatchObject({
    memoryBytes: 120 * MiB,
    reasons: [expect.stringContaining("both call for 1000 MiB")],
  });
});

test("a job whose script works from its time limit keeps that, or its own option if the limit is not known", () => {
  const timeAt = (timeLimitSeconds: number | null) =>
    run({}, {}, { job: IN_JOB.job && { ...IN_JOB.job, timeLimitSeconds, timeVariable: "squeue" } }).request.timeSeconds;
  expect([timeAt(86_400), timeAt(null)]).toEqual([86_400, null]);
});

test("what would do without the script's own sizes still has room for a JVM's heap", () => {
  const channels = { unsizedJvmBytes: 50 * MiB };
  const job = IN_JOB.job && { ...IN_JOB.job, memoryVariable: "SLURM_MEM_PER_NODE" };
  const alone = requestMiB(run({ channels }));
  expect(alone).toBeGreaterThan(400);
  const both = [run({ channels }, {}, { job }), run({ channels: { ...channels, stepMemoryBytes: 900 * MiB } })];
  for (const { request } of both) expect(request.reasons.join()).toContain(`Without that, ${alone} MiB would do`);
});

test("a kill that may have been for memory doubles what the job had", () => {
  const tree = { limitBytes: null, peakChargedBytes: null, totals: { cpu: null, oomKills: null } };
  const job = slurmJob({ SLURM_MEM_PER_NODE: "256" });
  const { request } = run(tree, { exit: { code: null, signal: "SIGKILL" } }, { job });
  expect(request).toMatchObject({ memoryBytes: 512 * MiB, guess: true });
});

test.for([
  ["crawls over a mapping", { majorFaults: 50_000, "memory.refaultedPages": 1e6 }, true],
  ["reads a file five times", { "io.readBytes": 5e9, "io.writeBytes": 0, "memory.refaultedPages": 1e6 }, true],
  ["reads a file twice", { "io.readBytes": 8192e6, "io.writeBytes": 0, "memory.refaultedPages": 1e6 }, false],
] as const)("a job at its limit that %s is short of cache: %s", ([, channels, isShort]) => {
  const { request } = run({ peakChargedBytes: 1000 * MiB, channels });
  expect(request).toMatchObject({ guess: isShort, memoryBytes: (isShort ? 2048 : 168) * MiB });
});

test("after a long gap the kernel's peak bounds the request, and where it cannot, the job keeps what it had", () => {
  expect(run({ peakChargedBytes: 400 * MiB }, gapOf(30)).request).toMatchObject({
    memoryBytes: 480 * MiB,
    guess: true,
  });
  expect(run({ peakChargedBytes: 105 * MiB }, gapOf(30)).request).toMatchObject({
    memoryBytes: 120 * MiB,
    guess: false,
  });
  expect(run({ chargedAtMostBytes: null }, gapOf(30)).request).toMatchObject({ memoryBytes: 1000 * MiB, guess: true });
});

test("the script of a heterogeneous job is told which part its request is for", () => {
  const { request } = run({}, {}, { job: slurmJob({ SLURM_HET_SIZE: "2" }) });
  expect(request.reasons).toEqual([expect.stringContaining("part 0 of this heterogeneous job alone")]);
});

test("the request is spelt with the option that the job used", () => {
  expect(spellRequest(run({}, {}, { job: slurmJob({ SLURM_MEM_PER_CPU: "500" }) }))).toMatch(/^--mem-per-cpu=60M /);
  expect(spellRequest(run({}, {}, { job: slurmJob({ SLURM_MEM_PER_NODE: "1000" }) }))).toMatch(/^--mem=120M /);
});

test("after a kill at a limit inside the job, the job keeps its memory and is told to raise that limit", () => {
  const { request } = run({ kills: 1, oomLimitBytes: 100 * MiB });
  expect(request).toMatchObject({
    memoryBytes: 1000 * MiB,
    reasons: [expect.stringContaining("Raise that limit to 200 MiB")],
  });
});

test("a comparison doubts a second run that failed", () => {
  expect(compare(run(), run({}, { exit: { code: 2, signal: null } })).doubts).toEqual([
    expect.stringContaining("failed"),
  ]);
});

test("a JVM with no -Xmx is given eight times its memory and a margin, but no more than the limit that it ran under", () => {
  const jvm = { channels: { unsizedJvmBytes: 100 * MiB } };
  const reasons = [expect.stringContaining("With -Xmx200m, 240 MiB would do.")];
  expect(run(jvm).request).toMatchObject({ memoryBytes: 960 * MiB, leastMemoryBytes: 960 * MiB, reasons });
  expect(run({ ...jvm, limitBytes: 400 * MiB }).request.memoryBytes).toBe(400 * MiB);
  expect(run({ ...jvm, limitBytes: 200 * MiB }).request.reasons.join()).not.toContain("would do");
});

test.for([
  ["is the request", 1000, 480],
  ["is twice the request", 2000, 240],
  ["is the user's own", 500, 480],
  ["is far off", 1_000_000, 120],
] as const)("the request allows for 400 MiB of addresses under a limit that %s", ([, limit, mebibytes]) => {
  const channels = { limitedAddressBytes: 400 * MiB, addressLimitBytes: limit * MiB };
  const job = slurmJob({ SLURM_MEM_PER_NODE: "1000" });
  expect(requestMiB(run({ channels }, {}, { job }))).toBe(mebibytes);
});

test("a job that failed with its addresses used up is told twice what it had", () => {
  const channels = { limitedAddressBytes: 950 * MiB, addressLimitBytes: 1024 * MiB };
  const job = slurmJob({ SLURM_MEM_PER_NODE: "1024" });
  expect(requestMiB(run({ channels }, { exit: { code: 1, signal: null } }, { job }))).toBe(2048);
});

test("one more worker's peak is covered where the margin would not do, and is never more than the job's own", () => {
  const requestWith = (mebibytes: number) => run({ channels: { withOneMorePeakBytes: mebibytes * MiB } }).request;
  expect(requestWith(105)).toMatchObject({ memoryBytes: 120 * MiB, reasons: [] });
  expect(requestWith(160)).toMatchObject({ memoryBytes: 176 * MiB, reasons: [expect.stringContaining("workers")] });
  expect(requestWith(5000).memoryBytes).toBe(224 * MiB);
});

test("JVMs are given all that their options allow, and are told the -Xmx that would fit each", () => {
  const channels = { sizedJvmBytes: 50 * MiB, withFullJvmHeapsBytes: 800 * MiB, jvms: 2 };
  const reasons = [expect.stringContaining("With -Xmx104m and no -Xms, 304 MiB would do.")];
  expect(run({ channels }).request).toMatchObject({ memoryBytes: 960 * MiB, guess: false, reasons });
  expect(run({ channels, limitBytes: 400 * MiB }).request.memoryBytes).toBe(400 * MiB);
  const { reasons: withBuffers } = run({ channels: { ...channels, outsideJvmHeapsBytes: 40 * MiB } }).request;
  expect(withBuffers.join()).toContain("With -Xmx104m and no -Xms, 352 MiB would do.");
});

test.for([
  ["unsizedJvmBytes", 150],
  ["unsizedDuckdbBytes", 760],
  ["unsizedDaskBytes", 820],
] as const)("a job that failed with its runtime's share full is told twice its limit: %s", ([sign, mebibytes]) => {
  const failed = (used: number) =>
    run({ mebibytes: used, channels: { [sign]: used * MiB } }, { exit: { code: 1, signal: null } });
  expect(failed(mebibytes).request).toMatchObject({ memoryBytes: 2048 * MiB, guess: true });
  expect(requestMiB(failed(mebibytes / 2))).toBe(1000);
});

test.for([
  [4000, 1152],
  [1200, 1080],
  [1050, 1000],
] as const)("on a node of %i MiB, a job that nearly filled its 1,000 is told %i", ([ofNode, mebibytes]) => {
  const summary = run({ mebibytes: 950, peakChargedBytes: 950 * MiB, channels: { hostBytes: ofNode * MiB } });
  expect(requestMiB(summary)).toBe(mebibytes);
});

test("a job that was let use more than it asked for, and nearly all of its node, keeps its margin", () => {
  const step = { mebibytes: 950, peakChargedBytes: 950 * MiB, channels: { hostBytes: 1000 * MiB } };
  expect(requestMiB(run(step, {}, { job: slurmJob({ SLURM_MEM_PER_NODE: "100" }) }))).toBe(1152);
});

test("rounding does not take a request past what the job had", () => {
  expect(requestMiB(run({ mebibytes: 830, peakChargedBytes: 830 * MiB }))).toBe(1000);
});
