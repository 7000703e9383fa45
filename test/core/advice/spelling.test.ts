// A select or a list of nodes replaces the job's own, so it must keep the job's shape.
import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tasksIn } from "../../../src/clients/pbs/select.js";
import { spellRequest } from "../../../src/core/advice/spelling.js";
import { allocatedCpus, ownJob } from "../../../src/core/schedulers/jobs.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { summaryOf } from "../../harness/summaries.js";

function environmentOn(hosts: string, more: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const file = join(scratchFolder(), "nodes");
  writeFileSync(file, `${hosts.replaceAll(" ", "\n")}\n`);
  return { PBS_JOBID: "7.server", PBS_NODEFILE: file, NCPUS: "1", ...more };
}

test.for([
  ["a", {}, "-l select=1:ncpus=4:mem=120mb -l walltime=00:02:00"],
  ["a a", {}, "-l select=1:ncpus=4:mpiprocs=2:ompthreads=2:mem=120mb -l walltime=00:02:00"],
  ["a b c", {}, "-l walltime=00:02:00, and ncpus=4:mem=120mb for this one of the 3 nodes"],
  ["a a", { PBS_NUM_PPN: "4", PBS_NUM_NODES: "1" }, "-l mem=120mb,nodes=1:ppn=4,walltime=00:02:00"],
  [
    "a b",
    { PBS_NUM_PPN: "4", PBS_NUM_NODES: "2" },
    "-l walltime=00:02:00, and 120mb and ppn=4 for this one of the 2 nodes",
  ],
] as const)("a job of PBS or Torque with tasks on %s and %j", ([hosts, more, spelt]) => {
  const summary = summaryOf([{ mebibytes: 100 }], { job: ownJob(null, environmentOn(hosts, more)) });
  expect(spellRequest({ ...summary, request: { ...summary.request, cpus: 4 } })).toBe(spelt);
});

test("a job of PBS with one thread for each task has a CPU for each", () => {
  const env = environmentOn("a a b b");
  const job = ownJob(null, env);
  expect(job && allocatedCpus(job, env, false)).toBe(Math.min(2, availableParallelism()));
});

test("a chunk has one task unless it asks for more", () => {
  expect(["2:ncpus=4:mpiprocs=4+ncpus=1", "1:mem=1gb", ""].map(tasksIn)).toEqual([9, 1, 0]);
});

test.for([
  ["8", {}, false],
  ["8", { SLURM_MEM_PER_CPU: "500" }, 8],
  ["2,3(x2)", {}, 3],
  ["4(x2)", { SLURM_NTASKS_PER_NODE: "4" }, false],
] as const)("eight tasks of Slurm that lay as %s with %j are pinned: %s", ([layout, more, pinned]) => {
  const job = ownJob(null, { SLURM_JOB_ID: "7", SLURM_NTASKS: "8", SLURM_TASKS_PER_NODE: layout, ...more });
  const [, tasks] = /--ntasks-per-node=(\d+)/.exec(spellRequest(summaryOf([{ mebibytes: 100 }], { job }))) ?? [];
  expect(tasks !== undefined && Number(tasks)).toBe(pinned);
});

test.for([
  [1, "--mem-per-cpu=60M --time=00:02:00"],
  [4, "--mem-per-cpu=30M --cpus-per-task=4 --time=00:02:00"],
] as const)("a job that asked for one CPU and got two is told of %i only if that is more", ([cpus, spelt]) => {
  const job = ownJob(null, { SLURM_JOB_ID: "7", SLURM_CPUS_ON_NODE: "2", SLURM_MEM_PER_CPU: "500" });
  const summary = summaryOf([{ mebibytes: 100 }], { job });
  expect(spellRequest({ ...summary, request: { ...summary.request, cpus } })).toBe(spelt);
});
