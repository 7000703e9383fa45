// What the guard needs from a job's scheduler.
import { limitFunction } from "p-limit";
import { requeueSlurmJob, showSlurmJob } from "../../systems/slurm/client.js";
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

export function schedulersOf(settings: GuardSettings): AskScheduler {
  const ask: AskScheduler = (_scheduler, id) => askSlurm(settings, id);
  return limitFunction(ask, { concurrency: 2 });
}
