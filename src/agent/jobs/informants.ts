// What each scheduler can tell the agent of a job, in one shape.
import { userId } from "../../base/users.js";
import { programRunner } from "../../clients/pbs/commands.js";
import { readPbsGpus, readPbsScript } from "../../clients/pbs/mom-files.js";
import type { PbsDetails, Server } from "../../clients/pbs/server.js";
import type { PbsSettings } from "../../clients/pbs/settings.js";
import { showSlurmGpus } from "../../clients/slurm/gpus.js";
import { listSubmitLines } from "../../clients/slurm/sacct.js";
import { showSlurmScript, showSlurmSteps } from "../../clients/slurm/scontrol.js";
import { listSlurmJobs, listSlurmSteps, SLURM_TIMEOUT_MS, type SlurmJob } from "../../clients/slurm/squeue.js";
import type { Job, JobState } from "../../core/sampling/summary.js";
import type { OwnScript } from "../../core/schedulers/scheduler.js";
import type { AgentSettings } from "../settings.js";

export interface Report
  extends Pick<Job, "name" | "account" | "arrayId" | "arrayIndex" | "heterogeneous" | "timeLimitSeconds"> {
  /** The job's own id, where it was asked for by another. */
  id?: string;
  uid: number | null;
  /** How often the job has been started before its present or its last run. */
  restarts: number;
  /** Whether the job is on its way off its nodes, so that its ending will be known soon. */
  isLeaving: boolean;
  ending: JobState | null;
  suspendedSeconds?: number;
  hostCount: number;
  /** The CPUs and the memory of all its nodes together. */
  cpus: number | null;
  memoryBytes: number | null;
  /** Whether each node is known to have an equal part of the memory. */
  isMemoryEven: boolean;
  /** What the next request must be spelt like. */
  form: Pick<Job, "asked" | "askedPerGpu" | "tasksOnNode" | "nodeCount" | "resourceList">;
}

export interface Informant {
  reports: (ids: string[]) => Promise<Map<string, Report>>;
  /** Gives the names of the running steps of each job, by their phases. An array's element is asked for as ARRAY_INDEX. */
  stepNames?: (listedIds: string[]) => Promise<Map<string, Record<string, string>>>;
  /** Gives the GPUs that a job has on this node. An element of a Slurm array is asked for as ARRAY_INDEX. */
  gpus: (id: string) => Promise<string[]>;
  /** These two name a job as for its GPUs. */
  script: (id: string) => Promise<OwnScript>;
  submitLines?: (ids: string[]) => Promise<Map<string, string>>;
}

function mapValues<From, To>(map: Map<string, From>, convert: (value: From, key: string) => To): Map<string, To> {
  return new Map(Array.from(map, ([key, value]) => [key, convert(value, key)]));
}

function fromSlurm(job: SlurmJob): Report {
  const { state, nodeCount, cpus, memoryBytes, leastMemoryBytes, isMemoryPerGpu } = job;
  // With one CPU on each node, squeue says the same of both ways to ask.
  const isPerCpu = cpus !== null && cpus > nodeCount && (leastMemoryBytes ?? 0) * cpus === memoryBytes;
  return {
    ...job,
    isLeaving: !["RUNNING", "SUSPENDED", "STOPPED"].includes(state),
    hostCount: nodeCount,
    isMemoryEven: (leastMemoryBytes ?? 0) * nodeCount === memoryBytes,
    form: {
      asked: isPerCpu && leastMemoryBytes ? { memoryPerCpuBytes: leastMemoryBytes, isPerCpu } : undefined,
      askedPerGpu: isMemoryPerGpu ? { memory: true, cpus: false } : undefined,
    },
  };
}

function fromPbs(job: PbsDetails, id: string): Report {
  const [, arrayId = null, index] = /^(\d+)\[(\d+)\]/.exec(id) ?? [];
  return {
    ...job,
    arrayId,
    arrayIndex: index === undefined ? null : Number(index),
    uid: userId(job.owner),
    restarts: Math.max(job.run - 1, 0),
    isLeaving: job.state === "leaving",
    isMemoryEven: false,
    form:
      job.hostCount > 1
        ? { nodeCount: job.hostCount }
        : { resourceList: job.resourceList, ...(job.tasks > 1 && { tasksOnNode: job.tasks }) },
  };
}

function slurmInformant({ squeue, scontrol }: AgentSettings, signal: AbortSignal): Informant {
  return {
    reports: async (ids) => mapValues(await listSlurmJobs(squeue, ids, signal), fromSlurm),
    gpus: (id) => showSlurmGpus(scontrol, id, signal),
    script: (id) => showSlurmScript(scontrol, id, signal),
    submitLines: (ids) => listSubmitLines(scontrol, ids, signal),
    async stepNames(ids) {
      const [only = ""] = ids;
      const steps = await (ids.length === 1
        ? showSlurmSteps(scontrol, only, signal)
        : listSlurmSteps(squeue, ids, signal));
      const names = new Map<string, Record<string, string>>(ids.map((id) => [id, {}]));
      for (const [stepId = "", name = ""] of steps) {
        const [, job = "", step] = /^([\d_]+)\.(\d[\d+]*)$/.exec(stepId) ?? [];
        Object.assign(names.get(job) ?? {}, { [`step ${step}`]: name });
      }
      return names;
    },
  };
}

function pbsInformant(pbs: PbsSettings, signal: AbortSignal): Informant {
  const timeoutMs = Math.min(pbs.timeoutMs, SLURM_TIMEOUT_MS);
  const run = programRunner({ ...pbs, timeoutMs }, () => {}, signal);
  let server: Server | undefined;
  return {
    gpus: (id) => readPbsGpus(id, process.env),
    script: (id) => readPbsScript(id, process.env),
    async reports(ids) {
      // Only a node of PBS loads its clients and their parsers.
      const { detectServer } = await import("../../clients/pbs/detect.js");
      server ??= await detectServer(run, timeoutMs);
      return mapValues(await server.describeJobs(ids), fromPbs);
    },
  };
}

/** Gives the informants by the ids of their schedulers. */
export function informantsOf(settings: AgentSettings, pbs: PbsSettings, signal: AbortSignal): Map<string, Informant> {
  if (!settings.askScheduler) return new Map();
  const ofPbs = pbsInformant(pbs, signal);
  return new Map([
    ["slurm", slurmInformant(settings, signal)],
    ["pbs", ofPbs],
    ["torque", ofPbs],
  ]);
}
