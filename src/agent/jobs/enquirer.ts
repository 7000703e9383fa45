import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "../../base/errors.js";
import { batched } from "../../clients/batched.js";
import type { Job } from "../../core/sampling/summary.js";
import { schedulerNamed } from "../../core/schedulers/jobs.js";
import type { OwnScript } from "../../core/schedulers/scheduler.js";
import { JobScripts } from "../scripts/job-scripts.js";
import type { Informant, Report } from "./informants.js";

const LEAST_GAP_MS = 1000;
/** After a failure a scheduler is left alone for a time, which doubles with each further one. */
const FIRST_REST_MS = 2000;
const LONGEST_REST_MS = 30_000;
/** The pauses between questions about a job whose cgroup has gone. They add up to less than Slurm remembers a job for. */
const ENDING_PAUSES_MS = [300, 700, 2000, 2000, 5000, 10_000, 20_000, 20_000, 30_000, 30_000, 60_000];
/** A job that is still running after so many of those has only left this node, as between two steps. */
const PAUSES_WHILE_RUNNING = 3;
/** A job reaches Slurm's accounts about five seconds after its start at the latest, and until then its line can be empty. */
const ACCOUNTS_PAUSES_MS = [0, 3000, 4000, 8000];

type Ask<Answer> = (id: string) => Promise<Answer | undefined>;

/**
 * Asks the schedulers about jobs, in paced batches. No method rejects: each gives undefined if there is no answer. Nothing
 * but the filing of a finished job waits for one.
 */
export class Enquirer {
  readonly counts = { calls: 0, errors: 0 };
  readonly scripts: JobScripts;
  readonly #closing = new AbortController();
  readonly #reports = new Map<string, Ask<Report>>();
  readonly #stepNames = new Map<string, Ask<Record<string, string>>>();
  readonly #gpus = new Map<string, Ask<string[]>>();
  readonly #scripts = new Map<string, Ask<OwnScript>>();
  readonly #submitLines = new Map<string, Ask<string>>();
  readonly #warn: (problem: string, example?: string) => void;

  constructor(
    informantsOf: (signal: AbortSignal) => Map<string, Informant>,
    warn: (problem: string, example?: string) => void,
  ) {
    this.#warn = warn;
    const { signal } = this.#closing;
    this.scripts = new JobScripts(async (job) => this.#scripts.get(job.scheduler)?.(listedId(job)), signal, warn);
    for (const [scheduler, informant] of informantsOf(signal)) {
      this.#reports.set(scheduler, this.#paced(scheduler, informant.reports));
      this.#gpus.set(scheduler, this.#paced(scheduler, oneByOne(informant.gpus)));
      this.#scripts.set(scheduler, this.#paced(scheduler, oneByOne(informant.script)));
      if (informant.stepNames) this.#stepNames.set(scheduler, this.#paced(scheduler, informant.stepNames));
      if (informant.submitLines) {
        this.#submitLines.set(scheduler, batched(informant.submitLines, { leastGapMs: LEAST_GAP_MS, signal }));
      }
    }
  }

  canAsk({ scheduler }: Job): boolean {
    return this.#reports.has(scheduler);
  }

  async report({ scheduler, id }: Job): Promise<Report | undefined> {
    return this.#reports.get(scheduler)?.(ownId(id));
  }

  async stepNames(job: Job): Promise<Record<string, string> | undefined> {
    return this.#stepNames.get(job.scheduler)?.(listedId(job));
  }

  async gpus(job: Job): Promise<string[] | undefined> {
    return this.#gpus.get(job.scheduler)?.(listedId(job));
  }

  /** Gives "" if the scheduler does not show the line. That is usual, and no sign that it is down. */
  async submitLine(job: Job): Promise<string> {
    const ask = this.#submitLines.get(job.scheduler);
    try {
      for (const pauseMs of ACCOUNTS_PAUSES_MS) {
        await sleep(pauseMs, null, { signal: this.#closing.signal });
        const line = await ask?.(listedId(job));
        if (line) return line;
      }
      return "";
    } catch {
      return "";
    }
  }

  /** Asks about a job whose cgroup has gone, until its scheduler can say how it ended. */
  async lastReport(job: Job): Promise<Report | undefined> {
    let report = await this.report(job);
    for (const [index, pauseMs] of ENDING_PAUSES_MS.entries()) {
      if (report?.ending !== null || (!report.isLeaving && index >= PAUSES_WHILE_RUNNING)) break;
      await sleep(pauseMs, null, { signal: this.#closing.signal }).catch(() => {});
      const later = await this.report(job);
      if (!later) break;
      report = later;
    }
    return report;
  }

  /** Ends the calls that are under way, and answers every question at once. */
  close(): void {
    this.#closing.abort();
  }

  #paced<Answer>(scheduler: string, call: (ids: string[]) => Promise<Map<string, Answer>>): Ask<Answer> {
    const { signal } = this.#closing;
    let restMs = 0;
    let restsUntilMs = 0;
    const counted = async (ids: string[]): Promise<Map<string, Answer>> => {
      this.counts.calls++;
      try {
        const answers = await call(ids);
        restMs = 0;
        return answers;
      } catch (error) {
        if (signal.aborted) throw error;
        this.counts.errors++;
        restMs = Math.min(restMs * 2 || FIRST_REST_MS, LONGEST_REST_MS);
        restsUntilMs = performance.now() + restMs;
        const remedy =
          hasCode(error, "PROGRAM_NOT_FOUND") && scheduler === "slurm" ? "; set agent.squeue and agent.scontrol" : "";
        const label = schedulerNamed(scheduler)?.label;
        this.#warn(`cannot ask ${label}, so jobs may lack their names and states`, messageOf(error) + remedy);
        throw error;
      }
    };
    const ask = batched(counted, { leastGapMs: LEAST_GAP_MS, signal });
    return async (id) => (performance.now() < restsUntilMs ? undefined : ask(id).catch(() => undefined));
  }
}

function oneByOne<Answer>(ask: (id: string) => Promise<Answer>): (ids: string[]) => Promise<Map<string, Answer>> {
  return async (ids) => {
    const answers = new Map<string, Answer>();
    for (const id of ids) answers.set(id, await ask(id));
    return answers;
  };
}

/** The agent adds "~2" to an id that is in use on its node. */
function ownId(id: string): string {
  return id.replace(/~\d+$/, "");
}

function listedId({ scheduler, id, arrayId, arrayIndex }: Job): string {
  return scheduler === "slurm" && arrayId !== null ? `${arrayId}_${arrayIndex}` : ownId(id);
}
