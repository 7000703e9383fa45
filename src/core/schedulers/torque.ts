// Torque 6 puts a job's cgroups like this.
//
//   /torque/123.node01/R0.t0
import { isSpooledScript, readScripts } from "./pbs-script.js";
import { askQstat, requestIn } from "./qstat.js";
import { type Scheduler, spellForOneNode, spellSize, spellTime } from "./scheduler.js";
import { isPlain } from "./select.js";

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

  lookUp(env, ask, command) {
    const attributes = askQstat(env, ask);
    return {
      ...(attributes && requestIn(attributes, Number(env.PBS_NUM_NODES))),
      ofScripts: readScripts(env, command),
    };
  },

  isSpooledScript,

  // The job's own list of nodes can name a host or its properties, as in 1:ppn=4:bigmem.
  spellRequest(resources) {
    const { memoryBytes, cpus, gpus, nodeCount, timeSeconds, resourceList } = resources;
    const memory = spellSize(memoryBytes, "mb", "gb");
    const sizes = new Map(
      Object.entries({ ppn: cpus, gpus }).flatMap(([name, count]) => (count ? [[name, `${name}=${count}`]] : [])),
    );
    const { nodes = "1" } = resourceList ?? { nodes: "" };
    // On several nodes, mem is the sum over all of them.
    if (nodeCount > 1 || !isPlain(nodes) || /^(?!1\b)\d+(:|$)|\+/.test(nodes)) {
      return spellForOneNode(resources, [memory, ...sizes.values()].join(" and "));
    }
    // The mode of its GPUs must follow their number, so each part keeps its place.
    const parts = new Map([...nodes.split(":").map((part) => [part.replace(/=.*/, ""), part] as const), ...sizes]);
    return `-l mem=${memory},nodes=${[...parts.values()].join(":")}${timeSeconds === null ? "" : `,walltime=${spellTime(timeSeconds)}`}`;
  },
};
