// What the guard needs from a job's scheduler.
import { limitFunction } from "p-limit";
import { type PbsSettings, programRunner } from "../../clients/pbs/commands.js";
import { detectServer } from "../../clients/pbs/detect.js";
import type { JobState, Server } from "../../clients/pbs/server.js";
import { requeueSlurmJob, showSlurmJob } from "../../clients/slurm/client.js";
import type { JobRecord } from "./records.js";
import type { GuardSettings } from "./settings.js";

export interface Standing {
  state: "running" | "suspended" | "ending";
  spansNodes: boolean;
  rerunnable: boolean;
  /** Where the job asked for its mail to go. */
  addresses: string[];
  requeue(): Promise<void>;
}

export type AskScheduler = (scheduler: JobRecord["scheduler"], id: string) => Promise<Standing>;

const SLURM_STATES = new Map<string, Standing["state"]>([
  ["RUNNING", "running"],
  ["CONFIGURING", "running"],
  ["SUSPENDED", "suspended"],
  ["STOPPED", "suspended"],
]);

async function askSlurm({ squeue, scontrol }: GuardSettings, id: string): Promise<Standing> {
  const job = await showSlurmJob(squeue, id);
  const state = SLURM_STATES.get(job.state) ?? "ending";
  return { ...job, state, addresses: [], requeue: () => requeueSlurmJob(scontrol, job) };
}

const PBS_STATES: Partial<Record<JobState, Standing["state"]>> = {
  running: "running",
  suspended: "suspended",
  preempted: "suspended",
};

async function askPbs(server: Server, id: string): Promise<Standing> {
  const job = await server.showJob(id);
  return {
    state: PBS_STATES[job.state] ?? "ending",
    spansNodes: job.hostCount > 1,
    rerunnable: job.rerunnable,
    addresses: job.mailUsers,
    requeue: () => server.rerun(job),
  };
}

export function schedulersOf(settings: GuardSettings, pbs: PbsSettings): AskScheduler {
  let server: Server | undefined;
  const ask: AskScheduler = async (scheduler, id) => {
    if (scheduler === "slurm") return askSlurm(settings, id);
    server ??= await detectServer(
      programRunner(pbs, () => {}),
      pbs.timeoutMs,
    );
    return askPbs(server, id);
  };
  return limitFunction(ask, { concurrency: 2 });
}
