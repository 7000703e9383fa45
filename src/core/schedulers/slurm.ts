// Slurm puts a job's cgroups like this.
//
//   v1          /slurm_node1/uid_1000/job_42/step_0/task_3
//   v2          /system.slice/slurmstepd.scope/job_42/step_0/user/task_3
//   v2, 26.05   /system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_0/user/task_3
//
// The id there is a number or a SLUID. An array element has a number of its own, which is not the "5_0" of squeue.
// A step of srun has a number too, and the others are batch, extern and interactive.
import { join } from "node:path";
import { childNames, processesIn } from "../linux/cgroup/subtree.js";
import { titleOf, uidOf } from "../linux/proc/process.js";
import { type Resources, type Scheduler, spellSize, spellTime } from "./scheduler.js";
import { otherNodes } from "./slurm-nodes.js";
import { isSpooledScript, lookUpJob, lookUpSubmitLine } from "./slurm-script.js";
import { NO_LIMIT_SECONDS } from "./slurm-timing.js";

const JOB =
  /^.*\/(?:slurm(?:_[^/]+)?\/uid_(\d+)\/job_(\d+)|(?:[^/]+_)?slurmstepd\.scope\/(?:job_(\d+)|(s[0-9A-HJKMNP-TV-Z]{13})))(?=\/|$)/;
const BELOW_JOB = /^\/step_([^/]+)(?:\/user)?(?:\/task_(\d+))?(?=\/|$)/;
/** This step only holds the job's place on a node, and lasts as long as the job. */
const EXTERN = "step_extern";

interface SlurmPath {
  id: string;
  uid: number | null;
  jobPath: string;
  step: string | undefined;
  task: string | undefined;
  /** The path as far as the step or the task, whichever is deeper. */
  knownPath: string;
}

function parsePath(path: string): SlurmPath | null {
  const job = JOB.exec(path);
  if (!job) return null;
  const [jobPath, uid, v1Id, v2Id, sluid = ""] = job;
  const [below = "", step, task] = BELOW_JOB.exec(path.slice(jobPath.length)) ?? [];
  const id = v1Id ?? v2Id ?? sluid;
  return { id, uid: uid === undefined ? null : Number(uid), jobPath, step, task, knownPath: jobPath + below };
}

/** Slurm sets these from 23.02 on. */
function timeLimitIn({ SLURM_JOB_START_TIME: start, SLURM_JOB_END_TIME: end }: NodeJS.ProcessEnv): string | undefined {
  const seconds = Number(end) - Number(start);
  return seconds < NO_LIMIT_SECONDS ? String(seconds) : undefined;
}

/** "2(x3),1" is two tasks on each of three nodes, and one on the last. A job that named no tasks has one for each CPU there. */
function layoutIn(env: NodeJS.ProcessEnv): { tasks: number; nodes: number }[] {
  const list = (env.SLURM_NTASKS || env.SLURM_NTASKS_PER_NODE) && env.SLURM_TASKS_PER_NODE;
  const runs = (list ?? "").matchAll(/(\d+)(?:\(x(\d+)\))?/g);
  return Array.from(runs, ([, tasks, nodes = 1]) => ({ tasks: Number(tasks), nodes: Number(nodes) }));
}

function tasksOnNodeIn(env: NodeJS.ProcessEnv): string | undefined {
  let before = Number(env.SLURM_NODEID ?? 0);
  return layoutIn(env)
    .find(({ nodes }) => (before -= nodes) < 0)
    ?.tasks.toString();
}

/**
 * Slurm may place the tasks otherwise next time. More of them on a node would exceed its --mem, and a large task that
 * is left alone would lose the --mem-per-cpu of the small ones.
 */
function tasksToPinIn(env: NodeJS.ProcessEnv): string | undefined {
  if (env.SLURM_NTASKS_PER_GPU || env.SLURM_OVERCOMMIT || !(Number(env.SLURM_NTASKS) > 1)) return undefined;
  const most = layoutIn(env).reduce((highest, { tasks }) => Math.max(highest, tasks), 0);
  // A task on the last node, which has what is left over, must ask for the others too.
  if (env.SLURM_NTASKS_PER_NODE) return most > Number(tasksOnNodeIn(env)) ? String(most) : undefined;
  return most < Number(env.SLURM_NTASKS) || env.SLURM_MEM_PER_CPU ? String(most) : undefined;
}

/** CUDA's variable has numbers of its own where devices are constrained, but has UUIDs for MIG instances. */
function gpusIn({ SLURM_STEP_GPUS, SLURM_JOB_GPUS, CUDA_VISIBLE_DEVICES }: NodeJS.ProcessEnv): string | undefined {
  const numbers = SLURM_STEP_GPUS ?? SLURM_JOB_GPUS;
  return numbers && CUDA_VISIBLE_DEVICES?.startsWith("MIG-") ? CUDA_VISIBLE_DEVICES : numbers;
}

/** Slurm refuses a job that asks for memory in two ways. */
function spellMemory({ memoryBytes, cpus, isPerCpu, perGpu }: Resources): string {
  const spell = (option: string, parts: number): string => `${option}=${spellSize(memoryBytes / parts, "M", "G")}`;
  if (perGpu?.memory) return spell("--mem-per-gpu", perGpu.gpus);
  return isPerCpu ? spell("--mem-per-cpu", cpus ?? 1) : spell("--mem", 1);
}

function spellCpus({ cpus, tasks, perGpu }: Resources): string | null {
  if (cpus === null || tasks === null) return null;
  return perGpu?.cpus
    ? `--cpus-per-gpu=${Math.ceil(cpus / perGpu.gpus)}`
    : `--cpus-per-task=${Math.ceil(cpus / tasks)}`;
}

export const slurm: Scheduler<"slurm"> = {
  id: "slurm",
  label: "Slurm",
  cgroupSetUp: "TaskPlugin=task/cgroup with ConstrainRAMSpace=yes, and JobAcctGatherType=jobacct_gather/cgroup",

  isRoot: (name) => /^(slurm(_.+)?|(.+_)?slurmstepd\.scope)$/.test(name),

  locate(path) {
    const parsed = parsePath(path);
    if (!parsed) return null;
    const { id, uid, jobPath, step = "", task, knownPath } = parsed;
    return { id, uid, jobPath, taskPath: task === undefined ? null : knownPath, inParallelStep: /^\d/.test(step) };
  },

  readEnvironment: (env) => ({
    id: env.SLURM_JOB_ID,
    name: env.SLURM_JOB_NAME,
    arrayId: env.SLURM_ARRAY_JOB_ID,
    arrayIndex: env.SLURM_ARRAY_TASK_ID,
    nodeIndex: env.SLURM_NODEID,
    step: env.SLURM_STEP_ID ?? (env.SLURM_JOB_ID && "batch"),
    task: env.SLURM_PROCID,
    nodeCpus: env.SLURM_CPUS_ON_NODE,
    threadsPerCore: env.SLURM_THREADS_PER_CORE,
    nodeTasks: tasksOnNodeIn(env),
    tasksToPin: tasksToPinIn(env),
    taskCpus: env.SLURM_CPUS_PER_TASK ?? "1",
    nodeMemory: env.SLURM_MEM_PER_NODE,
    cpuMemory: env.SLURM_MEM_PER_CPU,
    gpuMemory: env.SLURM_MEM_PER_GPU,
    gpuCpus: env.SLURM_CPUS_PER_GPU,
    gpus: gpusIn(env),
    account: env.SLURM_JOB_ACCOUNT,
    timeLimitSeconds: timeLimitIn(env),
    endTime: env.SLURM_JOB_END_TIME,
    restarts: env.SLURM_RESTART_COUNT,
    partCount: env.SLURM_STEP_ID ? undefined : env.SLURM_HET_SIZE,
  }),

  lookUp: lookUpJob,

  lookUpSubmitLine,

  taskVariables: { passedOnPrefix: "SLURM_", step: "SLURM_STEP_ID" },

  otherNodes,

  isCommon: true,

  spellRequest: (resources) =>
    [
      spellMemory(resources),
      spellCpus(resources),
      resources.tasksToPin && `--ntasks-per-node=${resources.tasksToPin}`,
      // Four options ask for GPUs. They clash with each other, and the environment lacks the kind that --gres named.
      resources.gpus && !resources.isInJob && `--gres=gpu:${resources.gpus}`,
      resources.timeSeconds !== null && `--time=${spellTime(resources.timeSeconds)}`,
    ]
      .filter(Boolean)
      .join(" "),

  describeBelowJob(path) {
    const parsed = parsePath(path);
    if (parsed?.knownPath !== path) return null;
    const { id, step, task } = parsed;
    return task === undefined ? `step ${step} of job ${id}` : `task ${task} of step ${step}`;
  },

  stepsAmong(children) {
    const rank = (name: string): number => Number(/\d+$/.exec(name)?.[0] ?? -1);
    return children
      .filter((name) => name.startsWith("step_") && name !== EXTERN)
      .toSorted((a, b) => rank(a) - rank(b))
      .map((name) => name.replace("_", " "));
  },

  // A step's daemon is root's, and has a title such as "slurmstepd: [1234.batch]".
  numberOf(dir, procDir) {
    for (const step of childNames(dir)) {
      for (const pid of processesIn(join(dir, step, "slurm"))) {
        const [, number] = /^slurmstepd: \[(\d+)[.+]/.exec(titleOf(procDir, pid) ?? "") ?? [];
        if (number !== undefined && uidOf(procDir, pid) === 0) return number;
      }
    }
    return null;
  },

  isSpooledScript,

  explainId: (id) =>
    id.includes("_") ? 'An array element goes by its own number, which "squeue -h -o %A -j ID" gives.' : null,
};
