// Torque 6 puts a job's cgroups like this.
//
//   /torque/123.node01/R0.t0
import { type Scheduler, spellSize, spellTime } from "./scheduler.js";

export const torque: Scheduler<"torque"> = {
  id: "torque",
  label: "Torque",
  cgroupSetUp: "Torque 6 built with --enable-cgroups",

  isRoot: (name) => name === "torque",

  locate(path) {
    const [jobPath, id = ""] = /^.*\/torque\/(\d[^/]*)(?=\/|$)/.exec(path) ?? [];
    return jobPath === undefined ? null : { id, uid: null, jobPath, taskPath: null, inParallelStep: false };
  },

  // PBS has the same variables, but for PBS_NUM_PPN.
  readEnvironment: (env) =>
    env.PBS_NUM_PPN
      ? {
          id: env.PBS_JOBID,
          name: env.PBS_JOBNAME,
          // The array of the element 123[4].node01 is 123[].node01.
          arrayId: env.PBS_ARRAYID && env.PBS_JOBID?.replace(/\[\d+\]/, "[]"),
          arrayIndex: env.PBS_ARRAYID,
          nodeIndex: env.PBS_NODENUM,
          task: env.PBS_TASKNUM,
          nodeCpus: env.PBS_NUM_PPN,
          gpus: env.PBS_GPUFILE && env.CUDA_VISIBLE_DEVICES,
          timeLimitSeconds: env.PBS_WALLTIME,
        }
      : {},

  isSpooledScript: (path) => /\/mom_priv\/jobs\/[^/]+\.SC$/.test(path),

  spellRequest: ({ memoryBytes, cpus, gpus, timeSeconds }) =>
    `-l mem=${spellSize(memoryBytes, "mb", "gb")}${cpus === null ? "" : `,nodes=1:ppn=${cpus}`}` +
    (gpus ? `${cpus === null ? ",nodes=1" : ""}:gpus=${gpus}` : "") +
    (timeSeconds === null ? "" : `,walltime=${spellTime(timeSeconds)}`),
};
