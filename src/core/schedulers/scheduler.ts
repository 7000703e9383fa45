// All that the core knows about a scheduler. Its client, which asks about jobs and changes them, is in src/clients/.
import { GiB, MiB } from "../../base/units.js";

/** Where a cgroup lies within a job. */
export interface PlaceInJob {
  id: string;
  /** The job's owner, if the path names one. */
  uid: number | null;
  jobPath: string;
  /** The cgroup of the task, if the scheduler gives each task one. */
  taskPath: string | null;
  /** Whether this is one of several tasks that run side by side, as opposed to the job's script or shell. */
  inParallelStep: boolean;
}

/** How a job of PBS asked for its chunks and their placement, or one of Torque for its nodes, in its owner's words. */
export interface ResourceList {
  select?: string | undefined;
  place?: string | undefined;
  nodes?: string | undefined;
}

/** What a job's scripts, and the line that submitted it, demand of its next request. */
export interface ScriptFacts {
  /** It is true once the agent has read the scripts, and false if it, or `run`, has failed to. */
  areScriptsRead?: boolean | undefined;
  /** How long before its time limit a Slurm job asked to be sent a signal. */
  signalSeconds?: number | undefined;
  /** Whether the line that submitted it has been read. Slurm shows its --signal nowhere else. */
  isSubmitLineRead?: boolean | undefined;
  /** Whether a script has a trap, or the job's own gives way to a command, so that a signal would be of use. */
  catchesSignals?: boolean | undefined;
  /** Its --time-min. */
  leastTimeSeconds?: number | undefined;
  /** A name such as SLURM_MEM_PER_NODE or memory.max, if a script works from the job's memory or sets that of its steps. */
  memoryVariable?: string | undefined;
  /** A name such as SLURM_JOB_END_TIME, if a script works from the job's time limit. */
  timeVariable?: string | undefined;
  /** The most that a script takes from the number of CPUs, and the most that it divides that by. */
  spareCpus?: number | undefined;
  cpuDivisor?: number | undefined;
}

/** A job's own script, as its scheduler gives it to the agent. The text is empty if there is none. */
export interface OwnScript {
  text: string;
  /** What the scheduler's own options and listings demand. */
  facts: ScriptFacts;
  /** The folder in which the job began, if that is known. */
  workDir: string | null;
}

/** What a process can find out about the job that it is part of. The text is unchecked. */
export interface JobEnvironment {
  id?: string | undefined;
  name?: string | undefined;
  /** The id of the array that the job is an element of, and the element's index in it. */
  arrayId?: string | undefined;
  arrayIndex?: string | undefined;
  /** The place of this node among the job's, from 0. */
  nodeIndex?: string | undefined;
  step?: string | undefined;
  task?: string | undefined;
  /** The number of CPUs that the job has on this node. */
  nodeCpus?: string | undefined;
  /** The number of CPUs that each task of a parallel step has. */
  taskCpus?: string | undefined;
  /** How many threads of each core the job asked to use, if it said. */
  threadsPerCore?: string | undefined;
  /** The number of the job's tasks on this node. */
  nodeTasks?: string | undefined;
  /** The most tasks on any node, if the job left that to its scheduler and its memory depends on it. */
  tasksToPin?: string | undefined;
  /** The number of the job's nodes, for a scheduler whose request has to state it. */
  nodeCount?: string | undefined;
  /** The mebibytes that the job asked for on each node, for each CPU or for each GPU. */
  nodeMemory?: string | undefined;
  cpuMemory?: string | undefined;
  gpuMemory?: string | undefined;
  /** The CPUs that the job asked for with each GPU. */
  gpuCpus?: string | undefined;
  /** The GPUs that the job or its step has on this node: UUIDs or numbers, between commas. */
  gpus?: string | undefined;
  account?: string | undefined;
  timeLimitSeconds?: string | undefined;
  /** When the time limit runs out, in seconds since 1970. */
  endTime?: string | undefined;
  /** How often the job has been started before. */
  restarts?: string | undefined;
  /** The number of a heterogeneous job's parts, for its script, which runs in the first. */
  partCount?: string | undefined;
  resourceList?: ResourceList;
  ofScripts?: ScriptFacts;
}

export interface Resources {
  memoryBytes: number;
  /** These two are null where nothing is known, and are then left out. */
  cpus: number | null;
  timeSeconds: number | null;
  /** The GPUs on each node, or null to leave them out. */
  gpus: number | null;
  /** The number of tasks for each node that the memory holds for, if the job has to be told. */
  tasksToPin: number | null;
  /** How many nodes the job has, of which these are for one. */
  nodeCount: number;
  /** This is null if the job's server has not been heard. */
  resourceList: ResourceList | null;
  /** Whether these are for a job that exists, and so has options of its own that they must not contradict. */
  isInJob: boolean;
  /** How many tasks share those CPUs, or null if that is not known. */
  tasks: number | null;
  /** Whether the memory is to be asked for by the CPU. */
  isPerCpu: boolean;
  /** What the job asked for by the GPU, and among how many GPUs these are to be divided. */
  perGpu: (PerGpu & { gpus: number }) | null;
}

export interface PerGpu {
  memory: boolean;
  cpus: boolean;
}

/** Runs a program to its end, and gives what it printed. `path` is where to look for it, if not on the PATH. */
export type Ask = (program: string, words: string[], path?: string) => string;

/** How to run one program on each of a job's other nodes, beside all that the job runs there. */
export interface NodeLaunch {
  /** All the job's nodes, in its own order. */
  nodes: string[];
  /** The index of the node that this process is on, which is left out, or null if it is outside the job. */
  here: number | null;
  /** The program's own words follow these. Each copy gets the whole of standard input, and prints whole lines. */
  words: string[];
  env: NodeJS.ProcessEnv;
}

export interface Scheduler<Id extends string = string> {
  /** This is stored in summaries and journals, and labels metrics. */
  id: Id;
  /** The scheduler's name as people write it. */
  label: string;
  /** Whether a cgroup of this name is the one that the scheduler keeps its jobs beneath. */
  isRoot(name: string): boolean;
  /** Gives null for a cgroup that is in none of this scheduler's jobs. */
  locate(path: string): PlaceInJob | null;
  readEnvironment(env: NodeJS.ProcessEnv): JobEnvironment;
  /** Gives what the environment lacks, from the files of the job and its `command` and, if it may `ask`, from the server. */
  lookUp?(env: NodeJS.ProcessEnv, ask?: Ask, command?: string[]): JobEnvironment;
  /** Gives what the line that submitted the job adds to `known`. That is stored only some time after a job has begun. */
  lookUpSubmitLine?(env: NodeJS.ProcessEnv, ask: Ask, known: ScriptFacts): ScriptFacts;
  /** Spells the options that ask for these resources. */
  spellRequest(resources: Resources): string;
  /** What an administrator has to set up for jobs to get cgroups. It ends a sentence of `doctor`. */
  cgroupSetUp: string;

  /**
   * A variable whose name has `passedOnPrefix` always reaches the tasks that a command starts through the scheduler.
   * Every such task has the variable `step`.
   */
  taskVariables?: { passedOnPrefix: string; step: string };
  otherNodes?: {
    /** Gives null if the job has no other node. It throws if they cannot be reached without harm to the job. */
    launch(env: NodeJS.ProcessEnv, isInsideJob: boolean, ask: Ask): NodeLaunch | null;
    /** Gives, to a program that was launched so, the environment that the job's script would have on its node. */
    environmentThere(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv;
  };
  /** Outside a job, the request is spelt for each scheduler that has this. */
  isCommon?: true;
  /** Names a cgroup beneath a job's, such as "step 0 of job 42", for a post-mortem. */
  describeBelowJob?(path: string): string | null;
  /**
   * Gives the names of a job's steps, from those of the cgroups directly beneath it. A step comes before those that
   * run within it. If a scheduler has steps, the agent makes a phase of each, and the guard freezes only them.
   */
  stepsAmong?: (children: string[]) => string[];
  /** Finds the id that users know, for a job whose cgroup `dir` is named by another. It gives null if it cannot yet. */
  numberOf?(dir: string, procDir: string): string | null;
  /** Whether this is the scheduler's own copy of a job's script, whose path means nothing to the user. */
  isSpooledScript?(path: string): boolean;
  /** Gives a sentence for someone who named a job by an id that is not the one in its cgroup. */
  explainId?(id: string): string | null;
}

/** mpirun passes the variables of the job's script on to every rank, so only its own tell the ranks apart. */
export function mpiRankIn(env: NodeJS.ProcessEnv): string | undefined {
  return [env.OMPI_COMM_WORLD_RANK, env.PMIX_RANK, env.PMI_RANK].find(Boolean);
}

/** Spells a time as hours, minutes and seconds, which every scheduler takes. */
export function spellTime(seconds: number): string {
  const whole = Math.ceil(seconds);
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  return parts.map((part) => String(part).padStart(2, "0")).join(":");
}

/**
 * Spells a request of PBS or Torque whose options cannot be made from the job's own. That is so if those are not known, and
 * on several nodes, of which only one was measured.
 */
export function spellForOneNode({ nodeCount, timeSeconds }: Resources, ofNode: string): string {
  const time = timeSeconds === null ? "" : `-l walltime=${spellTime(timeSeconds)}, and `;
  return `${time}${ofNode} for this ${nodeCount > 1 ? `one of the ${nodeCount} nodes` : "node"}`;
}

/** Spells a size in whole gibibytes if it is one, and otherwise in mebibytes, rounded up. */
export function spellSize(bytes: number, mebibytes: string, gibibytes: string): string {
  return bytes % GiB === 0 ? `${bytes / GiB}${gibibytes}` : `${Math.ceil(bytes / MiB)}${mebibytes}`;
}
