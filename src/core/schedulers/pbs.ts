// OpenPBS and PBS Professional put a job's cgroups like this.
//
//   v1   /pbs_jobs.service/jobid/123[4].node01
//   v2   /pbs_jobs.service/jobs/123.4            for element 4 of array 123
//
// If a cgroup outlives its job, PBS soon adds ".orphan" to its name, and then tries to remove it.
import { availableParallelism } from "node:os";
import { readWords } from "../linux/cgroup/host.js";
import { isSpooledScript, readScripts } from "./pbs-script.js";
import { askQstat, bytesIn, requestIn } from "./qstat.js";
import {
  type JobEnvironment,
  type Resources,
  type Scheduler,
  spellForOneNode,
  spellSize,
  spellTime,
} from "./scheduler.js";
import { isPlain, parseChunks, spellChunks } from "./select.js";

const JOB = /^.*\/pbs_jobs\.service\/(?:jobid\/(\d[^/]*)(?<!\.orphan)|jobs\/(\d+)(?:\.(\d+))?)(?=\/|$)/;

/**
 * The file has a line for each of the job's tasks, with its host, and only the first host has it. NCPUS is the first
 * chunk's `ompthreads`, or else its `ncpus`, so with several tasks it only gives a bound.
 */
function layoutInNodeFile({ PBS_NODEFILE, NCPUS }: NodeJS.ProcessEnv): JobEnvironment {
  const hosts = PBS_NODEFILE ? readWords(PBS_NODEFILE) : [];
  const tasks = hosts.filter((host) => host === hosts[0]).length;
  return {
    nodeCount: String(new Set(hosts).size),
    nodeTasks: String(tasks),
    nodeCpus: tasks > 1 ? String(Math.min(tasks * Number(NCPUS), availableParallelism())) : NCPUS,
  };
}

/** "node01/0*4+node02/0" is a chunk of four CPUs on the first host, and one of a single CPU on the second. */
function layoutInExecHost(text: string): JobEnvironment {
  const chunks = text.split("+").map((chunk) => chunk.split(/[/*]/));
  const onFirst = chunks.filter(([host]) => host === chunks[0]?.[0]);
  return {
    nodeCount: String(new Set(chunks.map(([host]) => host)).size),
    nodeCpus: String(onFirst.reduce((sum, [, , cpus = 1]) => sum + Number(cpus), 0)),
  };
}

/** Only the sum of a job's chunks is measured, so they must share a host again. */
function packed(place = ""): string {
  return ["pack", ...place.split(":").filter((part) => !/^(pack|free|v?scatter|)$/.test(part))].join(":");
}

/** Gives the job's own select with new sizes, since it can also name a kind of node, or any resource of the site's. */
function spellSelect({ memoryBytes, cpus, gpus, resourceList, isInJob }: Resources): string | null {
  const { select = "", place } = resourceList ?? { select: isInJob ? "" : "1" };
  const chunks = parseChunks(select);
  const count = chunks.reduce((sum, chunk) => sum + chunk.count, 0);
  if (count === 0 || !isPlain(`${select}${place ?? ""}`)) return null;
  const memory = spellSize(memoryBytes / count, "mb", "gb");
  for (const { resources } of chunks) {
    // Nothing tells which of several kinds of chunk used the CPUs.
    if (cpus !== null && chunks.length === 1) {
      const ncpus = Math.ceil(cpus / count);
      const threads = Math.ceil(ncpus / (Number(resources.get("mpiprocs")) || 1));
      if (ncpus < Number(resources.get("ncpus")) && threads < Number(resources.get("ompthreads"))) {
        resources.set("ompthreads", String(threads));
      }
      resources.set("ncpus", String(ncpus));
    }
    resources.set("mem", memory);
    if (resources.has("vmem") && bytesIn(resources.get("vmem")) < bytesIn(memory)) resources.set("vmem", memory);
    if (gpus && count === 1) resources.set("ngpus", String(gpus));
  }
  return `-l select=${spellChunks(chunks)}${count > 1 ? ` -l place=${packed(place)}` : ""}`;
}

export const pbs: Scheduler<"pbs"> = {
  id: "pbs",
  label: "PBS",
  cgroupSetUp: "the pbs_cgroups hook, with its memory and cpuacct subsystems",

  isRoot: (name) => name === "pbs_jobs.service",

  locate(path) {
    const job = JOB.exec(path);
    if (!job) return null;
    const [jobPath, v1Id, v2Id = "", element] = job;
    const id = v1Id ?? (element === undefined ? v2Id : `${v2Id}[${element}]`);
    return { id, uid: null, jobPath, taskPath: null, inParallelStep: false };
  },

  // Torque has the same variables, and only Torque sets PBS_NUM_PPN.
  readEnvironment: (env) =>
    env.PBS_NUM_PPN
      ? {}
      : {
          id: env.PBS_JOBID,
          name: env.PBS_JOBNAME,
          account: env.PBS_ACCOUNT,
          arrayId: env.PBS_ARRAY_ID,
          arrayIndex: env.PBS_ARRAY_INDEX,
          nodeIndex: env.PBS_NODENUM,
          task: env.PBS_TASKNUM,
          gpus: env.CUDA_VISIBLE_DEVICES,
        },

  lookUp(env, ask, command) {
    const attributes = askQstat(env, ask);
    const inFiles = { ...layoutInNodeFile(env), ofScripts: readScripts(env, command) };
    if (!attributes) return inFiles;
    const layout = { ...inFiles, ...layoutInExecHost(attributes.get("exec_host") ?? "") };
    return { ...layout, ...requestIn(attributes, Number(layout.nodeCount)) };
  },

  isSpooledScript,

  isCommon: true,

  spellRequest(resources) {
    const { memoryBytes, cpus, gpus, nodeCount, timeSeconds } = resources;
    const select = nodeCount > 1 ? null : spellSelect(resources);
    if (select !== null) return timeSeconds === null ? select : `${select} -l walltime=${spellTime(timeSeconds)}`;
    const sizes = [
      cpus !== null && `ncpus=${cpus}`,
      `mem=${spellSize(memoryBytes, "mb", "gb")}`,
      gpus && `ngpus=${gpus}`,
    ];
    return spellForOneNode(resources, sizes.filter(Boolean).join(":"));
  },
};
