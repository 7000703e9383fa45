// OpenPBS and PBS Professional put a job's cgroups like this.
//
//   v1   /pbs_jobs.service/jobid/123[4].node01
//   v2   /pbs_jobs.service/jobs/123.4            for element 4 of array 123
import { availableParallelism } from "node:os";
import { readWords } from "../linux/cgroup/host.js";
import { type JobEnvironment, type Scheduler, spellForOneNode, spellSize, spellTime } from "./scheduler.js";

const JOB = /^.*\/pbs_jobs\.service\/(?:jobid\/(\d[^/]*)|jobs\/(\d+)(?:\.(\d+))?)(?=\/|$)/;

/**
 * The file has a line for each of the job's tasks, with its host, and only the first host has it. NCPUS is the first
 * chunk's `ompthreads`, or else its `ncpus`, so with several tasks it only gives a bound.
 */
function layoutIn(file: string, { NCPUS }: NodeJS.ProcessEnv): JobEnvironment {
  const hosts = readWords(file);
  const tasks = hosts.filter((host) => host === hosts[0]).length;
  return {
    nodeCount: String(new Set(hosts).size),
    nodeTasks: String(tasks),
    nodeCpus: tasks > 1 ? String(Math.min(tasks * Number(NCPUS), availableParallelism())) : NCPUS,
  };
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
          ...(env.PBS_NODEFILE ? layoutIn(env.PBS_NODEFILE, env) : { nodeCpus: env.NCPUS }),
          gpus: env.CUDA_VISIBLE_DEVICES,
        },

  isSpooledScript: (path) => /\/mom_priv\/jobs\/[^/]+\.SC$/.test(path),

  isCommon: true,

  spellRequest(resources) {
    const { memoryBytes, cpus, tasks, gpus, nodeCount, timeSeconds } = resources;
    const chunk = [
      cpus !== null && `ncpus=${cpus}`,
      tasks && tasks > 1 && `mpiprocs=${tasks}:ompthreads=${Math.ceil((cpus ?? 1) / tasks)}`,
      `mem=${spellSize(memoryBytes, "mb", "gb")}`,
      gpus && `ngpus=${gpus}`,
    ]
      .filter(Boolean)
      .join(":");
    if (nodeCount > 1) return spellForOneNode(resources, chunk);
    return `-l select=1:${chunk}${timeSeconds === null ? "" : ` -l walltime=${spellTime(timeSeconds)}`}`;
  },
};
