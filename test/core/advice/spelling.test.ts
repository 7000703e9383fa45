// A select or a list of nodes replaces the job's own, so it must keep the job's shape.
import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tasksIn } from "../../../src/clients/pbs/select.js";
import { spellRequest } from "../../../src/core/advice/spelling.js";
import { ownJob } from "../../../src/core/schedulers/jobs.js";
import type { Ask } from "../../../src/core/schedulers/scheduler.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { summaryOf } from "../../harness/summaries.js";

function environmentOn(hosts: string, more: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const file = join(scratchFolder(), "nodes");
  writeFileSync(file, `${hosts.replaceAll(" ", "\n")}\n`);
  return { PBS_JOBID: "7.server", PBS_NODEFILE: file, NCPUS: "1", ...more };
}

/** Answers as qstat does, which breaks a long line. */
function serverWith(attributes: Record<string, string>): Ask {
  const lines = Object.entries(attributes).map(([name, value]) =>
    `    ${name} = ${value}`.replace(/.{50}(?=.)/g, "$&\n\t"),
  );
  return () => `Job Id: 7.server\n${lines.join("\n")}\n`;
}

function lineFor(env: NodeJS.ProcessEnv, ask?: Ask): string {
  const summary = summaryOf([{ mebibytes: 100 }], { job: ownJob(null, env, ask)?.job ?? null });
  return spellRequest({ ...summary, request: { ...summary.request, cpus: 4 } });
}

test.for([
  ["1:ncpus=8:mem=9gb:model=rome:scratch_local=10gb", "free", "1:ncpus=4:mem=120mb:model=rome:scratch_local=10gb"],
  ["ncpus=8:mpiprocs=2:ompthreads=4", "free", "1:ncpus=4:mpiprocs=2:ompthreads=2:mem=120mb"],
  ["1:ncpus=8:ompthreads=2", "free", "1:ncpus=4:ompthreads=2:mem=120mb"],
  ["1:ncpus=2:ompthreads=8", "free", "1:ncpus=4:ompthreads=8:mem=120mb"],
  ["1:mem=10mb:vmem=20mb", "pack", "1:mem=120mb:vmem=120mb:ncpus=4"],
  ["1:mem=10mb:vmem=2gb", "pack", "1:mem=120mb:vmem=2gb:ncpus=4"],
  ["2:ncpus=4:mpiprocs=2:ngpus=1", "free:excl", "2:ncpus=2:mpiprocs=2:ngpus=1:mem=60mb -l place=pack:excl"],
  ["1:ncpus=1:mem=8gb+2:ncpus=3", "group=rack", "1:ncpus=1:mem=40mb+2:ncpus=3:mem=40mb -l place=pack:group=rack"],
] as const)("a job of PBS with the select %s, placed as %s, keeps all but its sizes", ([select, place, spelt]) => {
  const ask = serverWith({ exec_host: "a/0*8", "Resource_List.select": select, "Resource_List.place": place });
  expect(lineFor(environmentOn("a"), ask)).toBe(`-l select=${spelt} -l walltime=00:02:00`);
});

const TORQUE = { PBS_NUM_PPN: "8", PBS_NUM_NODES: "1" };

test.for([
  ["1:ppn=8:gpus=1:shared:bigmem", "1:ppn=4:gpus=1:shared:bigmem"],
  ["node07", "node07:ppn=4"],
  [undefined, "1:ppn=4"],
] as const)("a job of Torque with the nodes %s keeps their properties", ([nodes, spelt]) => {
  const ask = serverWith({ exec_host: "a/0-7", ...(nodes && { "Resource_List.nodes": nodes }) });
  expect(lineFor(environmentOn("a", TORQUE), ask)).toBe(`-l mem=120mb,nodes=${spelt},walltime=00:02:00`);
});

const unreachable: Ask = () => {
  throw new Error("qstat: cannot connect to server");
};
const ONE_CHUNK = serverWith({ exec_host: "a/0", "Resource_List.select": "1" });

test.for([
  ["a server that is down", {}, unreachable, "ncpus=4:mem=120mb for this node"],
  ["a task of pbsdsh", { PBS_TASKNUM: "00000002" }, ONE_CHUNK, "ncpus=4:mem=120mb for this node"],
  ["a rank of mpirun", { PMI_RANK: "0" }, ONE_CHUNK, "ncpus=4:mem=120mb for this node"],
  [
    "a select that a shell would expand",
    {},
    serverWith({ exec_host: "a/0", "Resource_List.select": "1:kind=$HOME" }),
    "ncpus=4:mem=120mb for this node",
  ],
  [
    "three hosts",
    {},
    serverWith({ exec_host: "a/0+b/0+c/0", "Resource_List.select": "3" }),
    "ncpus=4:mem=120mb for this one of the 3 nodes",
  ],
  ["a Torque that is down", TORQUE, unreachable, "120mb and ppn=4 for this node"],
  [
    "two of Torque's nodes that were one",
    TORQUE,
    serverWith({ exec_host: "a/0-7", "Resource_List.nodes": "2:ppn=4" }),
    "120mb and ppn=4 for this node",
  ],
  [
    "two nodes of Torque",
    { ...TORQUE, PBS_NUM_NODES: "2" },
    unreachable,
    "120mb and ppn=4 for this one of the 2 nodes",
  ],
] as const)("with %s, only the time is spelt for pasting", ([, more, ask, words]) => {
  expect(lineFor(environmentOn("a", more), ask)).toBe(`-l walltime=00:02:00, and ${words}`);
});

test("the server of PBS tells a job its CPUs, its memory and its time limit", () => {
  const ask = serverWith({
    exec_host: "a/0*4+a/1*2",
    stime: "Fri Dec 25 05:36:47 2026",
    "Resource_List.mem": "3gb",
    "Resource_List.walltime": "01:00:30",
  });
  expect(ownJob(null, environmentOn("a"), ask)).toMatchObject({
    nodeCpus: 6,
    job: {
      asked: { memoryPerCpuBytes: 512 * 2 ** 20 },
      timeLimitSeconds: 3630,
      endsAt: new Date(2026, 11, 25, 6, 37, 17).toJSON(),
    },
  });
});

test("without its server, a job of PBS with one thread for each task has a CPU for each", () => {
  expect(ownJob(null, environmentOn("a a b b"))?.nodeCpus).toBe(Math.min(2, availableParallelism()));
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
  const job =
    ownJob(null, { SLURM_JOB_ID: "7", SLURM_NTASKS: "8", SLURM_TASKS_PER_NODE: layout, ...more })?.job ?? null;
  const [, tasks] = /--ntasks-per-node=(\d+)/.exec(spellRequest(summaryOf([{ mebibytes: 100 }], { job }))) ?? [];
  expect(tasks !== undefined && Number(tasks)).toBe(pinned);
});

test.for([
  [1, "--mem-per-cpu=60M --time=00:02:00"],
  [4, "--mem-per-cpu=30M --cpus-per-task=4 --time=00:02:00"],
] as const)("a job that asked for one CPU and got two is told of %i only if that is more", ([cpus, spelt]) => {
  const job = ownJob(null, { SLURM_JOB_ID: "7", SLURM_CPUS_ON_NODE: "2", SLURM_MEM_PER_CPU: "500" })?.job ?? null;
  const summary = summaryOf([{ mebibytes: 100 }], { job });
  expect(spellRequest({ ...summary, request: { ...summary.request, cpus } })).toBe(spelt);
});
