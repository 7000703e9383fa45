// OpenPBS and PBS Professional put a job's cgroups like this.
//
//   v1   /pbs_jobs.service/jobid/123[4].node01
//   v2   /pbs_jobs.service/jobs/123.4            for element 4 of array 123
import { type Scheduler, spellSize, spellTime } from "./scheduler.js";

const JOB = /^.*\/pbs_jobs\.service\/(?:jobid\/(\d[^/]*)|jobs\/(\d+)(?:\.(\d+))?)(?=\/|$)/;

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
          nodeCpus: env.NCPUS,
          gpus: env.CUDA_VISIBLE_DEVICES,
        },

  isSpooledScript: (path) => /\/mom_priv\/jobs\/[^/]+\.SC$/.test(path),

  isCommon: true,

  spellRequest: ({ memoryBytes, cpus, gpus, timeSeconds }) =>
    `-l select=1${cpus === null ? "" : `:ncpus=${cpus}`}:mem=${spellSize(memoryBytes, "mb", "gb")}` +
    (gpus ? `:ngpus=${gpus}` : "") +
    (timeSeconds === null ? "" : ` -l walltime=${spellTime(timeSeconds)}`),
};
