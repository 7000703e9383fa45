import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "../../base/errors.js";
import { batched } from "../../clients/batched.js";
import type { Job } from "../../core/sampling/summary.js";
import { schedulerNamed } from "../../core/schedulers/jobs.js";
import type { ScriptFacts } from "../../core/schedulers/scheduler.js";
import type { Informant, Report } from "./informants.js";

const LEAST_GAP_MS = 1000;
/** After a failure a scheduler is left alone for a time, which doubles with each further one. */
const FIRST_REST_MS = 2000;
const LONGEST_REST_MS = 30_000;
/** The pauses between questions about a job whose cgroup has gone. They add up to less than Slurm remembers a job for. */
const ENDING_PAUSES_MS = [300, 700, 2000, 2000, 5000, 10_000, 20_000, 20_000, 30_000, 30_000, 60_000];
/** A job that is still running after so many of those has only left this node, as between two steps. */
const PAUSES_WHILE_RUNNING = 3;
const MOST_ARRAYS = 100;

type Ask<Answer> = (id: string) => Promise<Answer | undefined>;

/**
 * Asks the schedulers about jobs, in paced batches. No method rejects: each gives undefined if there is no answer. Nothing
 * but the filing of a finished job waits for one.
 */
export class Enquirer {
  readonly counts = { calls: 0, errors: 0 };
  readonly #closing = new AbortController();
  readonly #reports = new Map<string, Ask<Report>>();
  readonly #stepNames = new Map<string, Ask<Record<string, string>>>();
  readonly #gpus = new Map<string, Ask<string[]>>();
  readonly #scripts = new Map<string, Ask<ScriptFacts>>();
  /** The elements of an array have one script, and come to a node one after another. */
  readonly #ofArrays = new Map<string, ScriptFacts>();
  /** The schedulers whose latest call has failed. */
  readonly #failing = new Set<string>();
  readonly #warn: (problem: string, example?: string) => void;

  constructor(
    informantsOf: (signal: AbortSignal) => Map<string, Informant>,
    warn: (problem: string, example?: string) => void,
  ) {
    this.#warn = warn;
    for (const [scheduler, informant] of informantsOf(this.#closing.signal)) {
      this.#reports.set(scheduler, this.#paced(scheduler, informant.reports));
      this.#gpus.set(scheduler, this.#paced(scheduler, oneByOne(informant.gpus)));
      this.#scripts.set(scheduler, this.#paced(scheduler, oneByOne(informant.script)));
      if (informant.stepNames) this.#stepNames.set(scheduler, this.#paced(scheduler, informant.stepNames));
    }
  }

  canAsk({ scheduler }: Job): boolean {
    return this.#reports.has(scheduler);
  }

  isDown({ scheduler }: Job): boolean {
    return this.#failing.has(scheduler);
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

  async script(job: Job): Promise<ScriptFacts | undefined> {
    const array = job.arrayId && `${job.scheduler} ${job.uid} ${job.arrayId}`;
    const facts = (array && this.#ofArrays.get(array)) || (await this.#scripts.get(job.scheduler)?.(listedId(job)));
    if (this.#ofArrays.size >= MOST_ARRAYS) this.#ofArrays.clear();
    if (array && facts) this.#ofArrays.set(array, facts);
    return facts;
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
        this.#failing.delete(scheduler);
        return answers;
      } catch (error) {
        if (signal.aborted) throw error;
        this.counts.errors++;
        this.#failing.add(scheduler);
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
