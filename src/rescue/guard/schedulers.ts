// What the guard needs from a job's scheduler.
import { limitFunction } from "p-limit";
import { programRunner } from "../../clients/pbs/commands.js";
import { detectServer } from "../../clients/pbs/detect.js";
import type { JobState, Server } from "../../clients/pbs/server.js";
import type { PbsSettings } from "../../clients/pbs/settings.js";
import { requeueSlurmJob, showSlurmJob } from "../../clients/slurm/client.js";
import type { GuardSettings } from "./settings.js";

export interface Standing {
  state: "running" | "suspended" | "ending";
  spansNodes: boolean;
  rerunnable: boolean;
  /** Where the job asked for its mail to go. */
  addresses: string[];
  requeue(): Promise<void>;
}

/** Gives null for a scheduler that the guard has no client for. Its jobs get loans, and are never frozen. */
export type AskScheduler = (scheduler: string, id: string) => Promise<Standing | null>;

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
  const askPbsFamily = async (id: string): Promise<Standing> => {
    server ??= await detectServer(
      programRunner(pbs, () => {}),
      pbs.timeoutMs,
    );
    return askPbs(server, id);
  };
  const clients = new Map([
    ["slurm", (id: string) => askSlurm(settings, id)],
    ["pbs", askPbsFamily],
    ["torque", askPbsFamily],
  ]);
  const ask: AskScheduler = async (scheduler, id) => clients.get(scheduler)?.(id) ?? null;
  return limitFunction(ask, { concurrency: 2 });
}
