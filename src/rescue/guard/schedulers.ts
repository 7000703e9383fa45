// What the guard needs from a job's scheduler.
import { totalmem } from "node:os";
import { limitFunction } from "p-limit";
import { batched } from "../../clients/batched.js";
import { programRunner } from "../../clients/pbs/commands.js";
import { detectServer } from "../../clients/pbs/detect.js";
import type { JobState, Server } from "../../clients/pbs/server.js";
import type { PbsSettings } from "../../clients/pbs/settings.js";
import { mostMemoryFor, remarkOnSlurmJob, requeueSlurmJob, setSlurmMemory } from "../../clients/slurm/scontrol.js";
import { listSlurmJobs } from "../../clients/slurm/squeue.js";
import { ceilingOf } from "../pbs-policy/ceiling.js";
import type { Requeue } from "./records.js";

export interface Standing {
  state: "running" | "suspended" | "ending";
  spansNodes: boolean;
  /** A job that has been started before is not rerun again, so that no job goes round for ever. */
  rerunnable: boolean;
  /** Where the job asked for its mail to go. */
  addresses: string[];
  /** What `finishRequeue` needs to know of the job as it is now. */
  run: Pick<Requeue, "id" | "run" | "wasHeld">;
  /** Gives the most memory that the scheduler would let the job ask for. */
  mostBytes(): Promise<number>;
  /** Sends the job back to the queue, to ask for this much. */
  requeue(toBytes: number): Promise<void>;
  /** Shows a sentence beside the job in the queue, or takes it away. */
  remark?(text: string | null): Promise<void>;
}

export interface SchedulerClient {
  standing(id: string): Promise<Standing>;
  /** Raises the request of a job whose requeue was cut off, if the job has gone back to the queue. */
  finishRequeue(requeue: Requeue): Promise<void>;
}

export interface SlurmCommands {
  squeue: string;
  scontrol: string;
}

const LEAST_GAP_MS = 250;

const SLURM_STATES = new Map<string, Standing["state"]>([
  ["RUNNING", "running"],
  ["CONFIGURING", "running"],
  ["SUSPENDED", "suspended"],
  ["STOPPED", "suspended"],
]);

function slurmClient({ squeue, scontrol }: SlurmCommands, signal: AbortSignal): SchedulerClient {
  const ask = batched((ids) => listSlurmJobs(squeue, ids, signal), { leastGapMs: LEAST_GAP_MS, signal });
  return {
    async standing(id) {
      const job = await ask(id);
      if (!job) throw new Error(`squeue does not list job ${id}`);
      return {
        state: SLURM_STATES.get(job.state) ?? "ending",
        spansNodes: job.nodeCount !== 1 || job.heterogeneous !== undefined,
        rerunnable: job.rerunnable && job.restarts === 0,
        addresses: [],
        run: { id: job.id, run: job.restarts, wasHeld: false },
        mostBytes: () => mostMemoryFor(scontrol, job),
        // Slurm changes the memory only of a pending job, and keeps a requeued one pending for two minutes.
        requeue: (toBytes) => requeueSlurmJob(scontrol, job).then(() => setSlurmMemory(scontrol, job, toBytes)),
        remark: (text) => remarkOnSlurmJob(scontrol, job, text),
      };
    },
    async finishRequeue({ id, run, toBytes }) {
      const job = await ask(id);
      if (job && job.restarts > run && !SLURM_STATES.has(job.state)) await setSlurmMemory(scontrol, job, toBytes);
    },
  };
}

const PBS_STATES: Partial<Record<JobState, Standing["state"]>> = {
  running: "running",
  suspended: "suspended",
  preempted: "suspended",
};

function pbsClient(pbs: PbsSettings): SchedulerClient {
  const run = programRunner(pbs, () => {});
  let known: Server | undefined;
  const serverOf = async (): Promise<Server> => (known ??= await detectServer(run, pbs.timeoutMs));
  const standing = async (id: string): Promise<Standing> => {
    const server = await serverOf();
    const job = await server.showJob(id);
    return {
      state: PBS_STATES[job.state] ?? "ending",
      spansNodes: job.hostCount > 1,
      rerunnable: job.rerunnable && job.run <= 1,
      addresses: job.mailUsers,
      run: { id: job.id, run: job.run, wasHeld: job.hasSystemHold },
      // The guard runs on the job's own node, so that node's memory bounds a request that is known to fit.
      mostBytes: async () => ceilingOf(job, "mem", await server.readMaxima(), totalmem())?.bytes ?? 0,
      async requeue(mem) {
        await server.raise?.(job, { mem });
        const { notRaised } = await server.restart(job, { mem });
        if (notRaised !== null) throw new Error(notRaised);
      },
    };
  };
  return {
    standing: limitFunction(standing, { concurrency: 2 }),
    async finishRequeue({ id, toBytes, ...begun }) {
      const server = await serverOf();
      await server.finishRestart(await server.showJob(id), { ...begun, sizes: { mem: toBytes } });
    },
  };
}

/** Gives the clients by the ids of their schedulers. The jobs of any other get loans, and are never frozen. */
export function schedulersOf(
  slurm: SlurmCommands,
  pbs: PbsSettings,
  signal: AbortSignal,
): Map<string, SchedulerClient> {
  const ofPbs = pbsClient(pbs);
  return new Map([
    ["slurm", slurmClient(slurm, signal)],
    ["pbs", ofPbs],
    ["torque", ofPbs],
  ]);
}
