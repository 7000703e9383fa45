// Torque 6 puts a job's cgroups like this.
//
//   /torque/123.node01/R0.t0
import { type Scheduler, spellForOneNode, spellSize, spellTime } from "./scheduler.js";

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
          nodeCount: env.PBS_NUM_NODES,
          nodeCpus: env.PBS_NUM_PPN,
          gpus: env.PBS_GPUFILE && env.CUDA_VISIBLE_DEVICES,
          timeLimitSeconds: env.PBS_WALLTIME,
        }
      : {},

  isSpooledScript: (path) => /\/mom_priv\/jobs\/[^/]+\.SC$/.test(path),

  spellRequest(resources) {
    const { memoryBytes, cpus, gpus, nodeCount, timeSeconds } = resources;
    const memory = spellSize(memoryBytes, "mb", "gb");
    const node = `${cpus === null ? "" : `:ppn=${cpus}`}${gpus ? `:gpus=${gpus}` : ""}`;
    // Here mem is the sum over all nodes.
    if (nodeCount > 1) return spellForOneNode(resources, `${memory}${node.replaceAll(":", " and ")}`);
    return `-l mem=${memory}${node && `,nodes=1${node}`}${timeSeconds === null ? "" : `,walltime=${spellTime(timeSeconds)}`}`;
  },
};
