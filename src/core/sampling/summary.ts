// What a measurement comes to. docs/summary.md is its reference.
// A figure that could not be measured is null. Later versions add fields and values, and remove none.
import type { MemoryKinds, NativeProgram, ProcessSize } from "../../base/addon/batch-types.js";
import type { DescribedFigures } from "../figures/index.js";
import type { SchedulerId } from "../schedulers/index.js";
import type { PerGpu, ResourceList, ScriptFacts } from "../schedulers/scheduler.js";

/** The figures that a phase and a whole measurement both have. */
export type Figures = BuiltInFigures & DescribedFigures;

/** The figures that are not read by a probe. The others are described in src/core/figures/. */
export interface BuiltInFigures {
  wallSeconds: number;
  cpu: { userSeconds: number | null; systemSeconds: number | null };
  memory: {
    /** What the kernel could not have dropped: heap, shared memory, tmpfs, locked files, page tables and swap. */
    peakNeededBytes: number;
    /** All that the cgroup was billed for, file cache included. */
    peakChargedBytes: number | null;
    /** Whether `peakChargedBytes` is the kernel's own watermark, and not just the highest sample. */
    chargedExact: boolean;
    /** What was needed already at the start. It is part of the peak. */
    startNeededBytes: number;
    /** jobgauge's own memory, where it lives in the cgroup that it measures. It is not part of the needed peak. */
    overheadBytes: number;
    /** Whether a memory limit applied. */
    limited: boolean | null;
    limitBytes: number | null;
  };
  energy: Energy | null;
  /** The GPUs that the scheduler gave, or that the target's processes have used so far. */
  gpus: Gpu[] | null;
  oom: {
    kills: number;
    /** The innermost phase at the first kill. */
    phase: string | null;
    /** The limit that the victim was up against. For a step of a job it may be lower than the job's. */
    limitBytes: number | null;
  } | null;
}

export interface Energy {
  joules: number;
  /** Whether a counter was missed for a while. Nothing is estimated, so the figure is then too low. */
  partial: boolean;
  /** `share` is the part of the node's energy that `joules` is: 1 is the whole node's. */
  sources: { kind: string; joules: number; share: number }[];
}

/** On a GPU that is shared, the figures are those of the target's own processes. */
export interface Gpu {
  uuid: string;
  name: string;
  peakMemoryBytes: number | null;
  totalMemoryBytes: number | null;
  /** The share of the time in which anything ran on it, however little of the GPU that took. */
  busyShare: number | null;
  idleSeconds: number | null;
  joules: number | null;
  /** Whether a process of the target was seen on it, and whether any other was. */
  used: boolean | null;
  shared: boolean | null;
}

export interface Phase extends Figures {
  /** Phases are numbered from 1, in the order in which they began. Names can repeat. */
  id: number;
  name: string;
  startSeconds: number;
}

/** What the processes that share a name, such as "samtools sort", have used. */
export interface Program extends Omit<NativeProgram, "readBytes" | "writeBytes" | "recentBytes"> {
  io: Figures["io"];
}

/** One task of a parallel program. Memory that tasks share counts in each of them. */
export interface Rank {
  /** The step is null for a task that mpirun started. */
  step: number | null;
  rank: number;
  /** The node is null in a summary of one node. */
  node: string | null;
  /** The name of its busiest process. */
  program: string;
  peakNeededBytes: number;
  wallSeconds: number;
  cpuSeconds: number;
}

/** One of the nodes of a job. Its figures are null if nothing was heard from its sampler. */
export interface JobNode {
  name: string;
  /** This is false if its figures lack the start or the end of the run. */
  complete: boolean;
  cpus: number | null;
  cpuSeconds: number | null;
  peakNeededBytes: number | null;
  oomKills: number | null;
  outlineBytes: number[];
}

export const SCOPES = ["job", "task", "command", "tree"] as const;

/** What is measured along with a command. */
export type Scope = (typeof SCOPES)[number];

export const JOB_STATES = [
  "completed",
  "failed",
  "cancelled",
  "timed-out",
  "out-of-memory",
  "preempted",
  "node-failed",
  "requeued",
] as const;

/** How a job ended, by its scheduler's account. */
export type JobState = (typeof JOB_STATES)[number];

/** What a job's scheduler says of it. Each field is null where that is not known. */
export interface JobDetails {
  name: string | null;
  /** The id of the array that the job is an element of, and its index there. */
  arrayId: string | null;
  arrayIndex: number | null;
  account: string | null;
  timeLimitSeconds: number | null;
  /** This is null until the job has ended. */
  state: JobState | null;
}

export const NO_JOB_DETAILS: JobDetails = {
  name: null,
  arrayId: null,
  arrayIndex: null,
  account: null,
  timeLimitSeconds: null,
  state: null,
};

export interface Job extends JobDetails, ScriptFacts {
  /** "none" is a cgroup that the agent follows because it matches a pattern. */
  scheduler: SchedulerId | "none";
  id: string;
  user: string | null;
  /** What the job asked for, where its environment says. A request for the whole node is spread over its CPUs. */
  asked?: { memoryPerCpuBytes: number; isPerCpu: boolean } | undefined;
  /** How many tasks the job has on this node, where it is known to have several. */
  tasksOnNode?: number | undefined;
  /** How many of them share each CPU, as with --overcommit, if that is more than one. */
  tasksPerCpu?: number | undefined;
  /** Whether the command is a task of srun. The tasks are then those of its step. */
  inParallelStep?: boolean | undefined;
  /** For such a task, the tmpfs files that the rest of the job held at its start, if they are many. */
  stagedBytes?: number | undefined;
  /** The CPUs that a Slurm job asked for on this node, if it was given more, as with --exclusive. */
  askedCpus?: number | undefined;
  /** How many of its CPUs are threads of one core, if several are. */
  threadsPerCore?: number | undefined;
  /** The most tasks on any of its nodes, if the job left that to Slurm and the request depends on it. */
  mostTasksOnNode?: number | undefined;
  /** How many nodes a job of PBS or Torque has, if there are several. */
  nodeCount?: number | undefined;
  /** How a job of PBS or Torque asked for its one node, if its server has said. */
  resourceList?: ResourceList | undefined;
  /** Which of its memory and its CPUs a Slurm job asked for by the GPU, if either. */
  askedPerGpu?: PerGpu | undefined;
  /** The GPUs that the job was given on this node, as its scheduler names them. */
  gpuIds?: string[] | undefined;
  /** When the job began, which can be long before the command. Only `run` has it. */
  startedAt?: string | undefined;
  /** How much more the job had held before the command than at its start, if that is much. Only `run` has it. */
  earlierBytes?: number | undefined;
  /** When the job's time limit runs out, where its environment says. */
  endsAt?: string | undefined;
  /** How often the job had been started before. In the agent, a job has this once its scheduler has answered. */
  restarts?: number | undefined;
  /** The id of the heterogeneous job that this is a part of, and which part it is. */
  heterogeneous?: { id: string; offset: number } | undefined;
  /** The job's memory on this node, as its scheduler tells it. Failing that, the agent gives the limit on its cgroup. */
  requestedBytes?: number | null;
  /** Only the agent's summaries have this. */
  uid?: number | null;
  /** The rest are the agent's too, and are there only where they apply. This is the name of a Slurm job's cgroup. */
  sluid?: string | undefined;
  /** The time for which the job had its cgroup while its scheduler's clock stood still. */
  suspendedSeconds?: number | undefined;
  /** The name that the scheduler has for each step, by the name of the step's phase. */
  stepNames?: Record<string, string> | undefined;
  /** A job has this only if the guard lent it memory, or froze it. */
  loan?: Loan | undefined;
}

export interface Loan {
  /** The limit without the loan. */
  requestedBytes: number;
  /** The most that was lent at one time. */
  peakBytes: number;
  frozenSeconds: number;
}

export interface Source {
  kind: "cgroup-v1" | "cgroup-v2" | "proc";
  /** "cgroup" is a watched cgroup that is neither a job nor a task. */
  scope: Scope | "cgroup";
}

export interface Exit {
  code: number | null;
  signal: string | null;
}

export interface Sampling {
  intervalSeconds: number;
  ticks: number;
  /** Ticks that were due and not taken. */
  missed: number;
  /** The missed ticks that were left out to stay within the CPU budget. */
  throttled: number;
  /** The time for which no tick was due, because memory was still. An older file does not have it. */
  restedSeconds?: number | undefined;
  longestGapSeconds: number;
}

export interface Request {
  /** The job finishes with this much, at about the same speed. It is null if the work ran where it was not measured. */
  memoryBytes: number | null;
  /** The job survives with this much, perhaps slowly. It is null for a guess. */
  leastMemoryBytes: number | null;
  /** The fewest CPUs on which the job takes at most about a tenth longer, or more than it had if it waited for them. */
  cpus: number | null;
  /** The time limit that allows for those CPUs, with a margin. It is null if the run gives nothing to go by. */
  timeSeconds: number | null;
  /** The GPUs to ask for on a node, and the memory that each needs. Both are null for a job that had none. */
  gpus: number | null;
  gpuMemoryBytes: number | null;
  /** How much of `memoryBytes` is beyond the needed peak and jobgauge's own memory. */
  marginBytes: number;
  /** Whether the run did not show all that the job wants, so that this is only the next thing to try. */
  guess: boolean;
  /** Only a guess has this. It says whether the run's own peak may be too low, as when the job was short of memory. */
  peakInDoubt?: boolean;
  /** Sentences that say what drove the request, or why it is a guess. */
  reasons: string[];
}

export interface Growth {
  bytesPerSecond: number;
  overSeconds: number;
}

/** How things stood when memory ran out. */
export interface PostMortem {
  /** "cut-off" is a recording that ends close to the limit, as when jobgauge is killed along with the job. */
  cause: "oom-kill" | "cut-off";
  atSeconds: number;
  /** The innermost phase at that time. */
  phase: string | null;
  /** The limit is null if the host itself ran out. `owner` is a phrase such as "step 0 of job 42". */
  limit: { bytes: number; cgroup: string | null; owner: string | null } | null;
  /** What filled the limit, as far as that lies within the target. */
  memory: MemoryKinds;
  /** The last climb of needed memory, or null if it was level. */
  growth: Growth | null;
  /** The last seconds, as the peak of needed memory in each of some equal slices. */
  before: { wallSeconds: number; outlineBytes: number[] };
  /** The largest processes, or null if memory ran out before they could be counted. */
  processes: { atSeconds: number; largest: ProcessSize[] } | null;
}

/** What to watch: a cgroup by its folder, a process with its descendants, or a job by its id. */
export type Selector = { cgroup: string } | { pid: number } | { job: string };

/** What a workflow engine says of the task that a command is. Each field is null where it does not say. */
export interface Task {
  /** The engine's name and version, such as "snakemake-7.21.0". */
  engine: string | null;
  /** The memory that the engine takes beside the command, when the task is a job of its own. */
  engineBytes: number | null;
  /** The rest are what the task asked the engine for. */
  cpus: number | null;
  memoryBytes: number | null;
  timeSeconds: number | null;
}

/** What is known about a measurement before it begins. */
export interface Subject {
  /** The command's words, or null for a watch. */
  command: string[] | null;
  /** What was watched, or null for a command. */
  watched: Selector | null;
  /** The kind of task that this is, by which `advise` groups runs. */
  label: string | null;
  /** The size of the command's inputs when it began. */
  inputBytes: number | null;
  task: Task | null;
  host: string;
  startedAt: string;
  job: Job | null;
  source: Source;
  /** How many CPUs the target was given: the basis of CPU efficiency. */
  cpus: number | null;
}

export interface Summary extends Subject, Figures {
  schema: 1;
  exit: Exit | null;
  /** This is false if the measurement was cut short before its target ended. */
  complete: boolean;
  sampling: Sampling;
  /** The programs that weigh most come first. They are null in a file that did not keep them. */
  programs: Program[] | null;
  ranks: Rank[] | null;
  /** The job's nodes, if others than this one were measured. The request then fits the fullest of them. */
  jobNodes: JobNode[] | null;
  /** At most three sentences on why the run was slow, or left CPUs idle. */
  findings: string[];
  /** What to ask a scheduler for. */
  request: Request;
  /** How things stood at the first OOM kill, if there was one. */
  postMortem: PostMortem | null;
  /** The peak of needed memory in each of some equal slices of the wall time. */
  outlineBytes: number[];
  /** What a reader should know about these figures, in sentences. */
  notes: string[];
  phases: Phase[];
}
