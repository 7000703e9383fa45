import { assert, expect, test } from "vitest";
import { adviseOn } from "../../../src/advise/advice.js";
import { Group } from "../../../src/advise/group.js";
import { runOf } from "../../../src/advise/run.js";
import type { GpuUse } from "../../../src/base/addon/gpu-types.js";
import { parseSlurmGpus } from "../../../src/clients/slurm/gpus.js";
import { spellRequest } from "../../../src/core/advice/spelling.js";
import { gpuLayersOf } from "../../../src/core/report/html/gpu-layers.js";
import { merge } from "../../../src/core/report/merge.js";
import { Slices } from "../../../src/core/sampling/slices.js";
import type { Ending } from "../../../src/core/sampling/summarizer.js";
import { type Job, NO_JOB_DETAILS, type Summary } from "../../../src/core/sampling/summary.js";
import { segmentsOf, summaryOf } from "../../harness/summaries.js";

const GiB = 2 ** 30;
const USED = {
  name: "A100",
  totalMemoryBytes: 40 * GiB,
  memoryBytes: 0,
  joules: null,
  peakMemoryBytes: 10 * GiB,
  busySeconds: 6,
  untoldSeconds: 0,
  usedRounds: 30,
  sharedRounds: 0,
};
const UNUSED = { peakMemoryBytes: 0, busySeconds: 0, usedRounds: 0 };

/** A job whose phase "load" takes 4 s and does not touch its GPUs, and whose phase "train" takes 6 s. */
function jobWith(
  uses: Partial<GpuUse>[],
  ending: Partial<Ending> = {},
  scheduler: Job["scheduler"] = "slurm",
): Summary {
  const gpusAt = (seenSeconds: number, more: Partial<GpuUse>) => ({
    seenSeconds,
    each: uses.map((use, index) => ({
      uuid: `GPU-${index}`,
      ...USED,
      ...use,
      ...more,
    })),
  });
  const steps = [
    { mebibytes: 100, endSeconds: 0, mark: "mark load" },
    { mebibytes: 100, endSeconds: 4, mark: "mark train", gpus: gpusAt(4, { ...UNUSED, untoldSeconds: 0 }) },
    { mebibytes: 100, endSeconds: 10, gpus: gpusAt(10, {}) },
  ];
  const job = {
    scheduler,
    id: "7",
    user: null,
    ...NO_JOB_DETAILS,
    resourceList: { select: "1" },
    gpuIds: uses.map((_, index) => `${index}`),
  };
  return summaryOf(steps, { job }, ending);
}

test("the request is for the GPUs that were used, and the findings name the others and the idle phase", () => {
  const summary = jobWith([{}, UNUSED, { peakMemoryBytes: 20 * GiB }]);
  expect(summary.request).toMatchObject({ gpus: 2, gpuMemoryBytes: 22 * GiB });
  expect(summary.findings).toEqual([
    "The job never used 1 of its 3 GPUs.",
    'The GPUs were idle in phase "load", which took 40% of the run.',
  ]);
  expect(summary.request.reasons).toEqual(["Ask for 2 GPUs, of a kind that has at least 22.0 GiB of memory."]);
  expect(spellRequest(summary)).not.toContain("gpu");
  expect(spellRequest({ ...summary, job: null })).toContain(" --gres=gpu:2 ");
  const job = summary.job && { ...summary.job, askedPerGpu: { memory: true, cpus: true } };
  expect(spellRequest({ ...summary, job })).toMatch(/^--mem-per-gpu=60M --cpus-per-gpu=1 --time/);
  expect(spellRequest(jobWith([{}], {}, "pbs"))).toMatch(/^-l select=1:ncpus=\d:mem=\w+:ngpus=1 /);
  expect(spellRequest(jobWith([{}], {}, "torque"))).toMatch(/,nodes=1:ppn=\d:gpus=1,/);
});

test("a job that used no GPU is told to ask for none, and one that held memory and did nothing keeps it", () => {
  const unused = jobWith([UNUSED]);
  expect(unused).toMatchObject({
    findings: ["The job never used its GPU."],
    request: { gpus: 0, gpuMemoryBytes: null },
  });
  expect(spellRequest(unused)).not.toContain("gpu");
  expect(jobWith([{ busySeconds: 0, peakMemoryBytes: 39 * GiB }])).toMatchObject({
    findings: [expect.stringContaining("nearly full, at 98%"), "The GPU was busy for only 0% of the run."],
    request: { gpus: 1, gpuMemoryBytes: 40 * GiB },
  });
});

test.for<[string, Partial<GpuUse>, Partial<Ending>]>([
  ["the job failed", {}, { exit: { code: 1, signal: null } }],
  ["only a part of the job was watched", {}, { isPartOfJob: true }],
  ["the driver was silent for a good part of the time", { untoldSeconds: 3 }, {}],
  ["processes from elsewhere were on it", { sharedRounds: 1 }, {}],
])("a GPU is not given up if %s", ([, use, ending]) => {
  expect(jobWith([{ ...UNUSED, ...use }], ending).request.gpus).toBe(1);
});

test("the request for several runs or parts has the most GPUs and memory that any called for", () => {
  const summaries = [jobWith([UNUSED]), jobWith([{}, {}]), jobWith([{ peakMemoryBytes: 20 * GiB }])];
  const expected = { gpus: 2, gpuMemoryBytes: 22 * GiB };
  expect(merge(summaries.map((summary) => ({ file: "part", summary }))).request).toMatchObject(expected);
  const group = new Group("train", jobWith([]));
  for (const summary of summaries) group.add(runOf(summary) ?? assert.fail(), summary);
  expect(adviseOn(group).request).toMatchObject(expected);
});

test("the chart keeps a peak that passed between two batches, and the busy share of a slice that had no reading", () => {
  const slices = new Slices();
  const samples = {
    seconds: new Float64Array(),
    neededBytes: new Float64Array(),
    chargedBytes: null,
    cpuSeconds: null,
  };
  const steps = [
    [1, 0, 1],
    [2, 0.5, 9],
    [2, 0.5, 9],
    [4, 2.5, 9],
  ].map(([seenSeconds = 0, busySeconds = 0, peak = 0]) => {
    const use = { ...USED, uuid: "GPU-0", memoryBytes: 1024, peakMemoryBytes: peak * 1024, busySeconds };
    return { mebibytes: 1, gpus: { seenSeconds, each: [use] } };
  });
  for (const latest of segmentsOf(steps))
    slices.add({ samples, segments: [], latest, breakdown: { programs: [], ranks: [] } });
  expect(gpuLayersOf(jobWith([{}]), slices.list())).toEqual({
    gpuKiB: [{ name: "gpu memory", values: [1, 9, 1, 1] }],
    gpuBusy: [{ name: "gpu busy", values: [0, 0.5, 0.5, 1] }],
  });
});

test("Slurm's details give each node's GPUs, unless the job's own text imitates them", () => {
  const details = [
    "   JOB_GRES=gpu:a100:5",
    "     Nodes=node[1-2] CPU_IDs=0-3 Mem=4096 GRES=gpu:a100:2(IDX:0,2),gpu:v100:3(IDX:4-6)",
    "     Nodes=node7 CPU_IDs=4 Mem=1024 GRES=shard:2(2/4,0/4),mps:50(IDX:1)",
    "   Comment=",
    "     Nodes=node9 CPU_IDs=4 Mem=1024 GRES=gpu:8(IDX:0-7)\n",
  ].join("\n");
  expect(parseSlurmGpus(`JobId=7 JobName=train\n${details}`)).toEqual([
    { nodes: "node[1-2]", ids: ["0", "2", "4", "5", "6"] },
    { nodes: "node7", ids: [] },
  ]);
  expect(parseSlurmGpus(`JobId=7 JobName=\n${details}${details}`)).toEqual([]);
});
