import { existsSync } from "node:fs";
import { errnoName, JobgaugeError, reasonOf } from "../../base/errors.js";
import { bootId } from "../../core/linux/proc/process.js";
import { knownIdOf } from "../../core/schedulers/jobs.js";
import { endLeftover, type Leftover } from "../history/leftovers.js";
import type { JobView } from "../metrics/job-view.js";
import type { Listener, Sighting } from "./discovery.js";
import { FollowedJob, type JobContext } from "./followed-job.js";
import { ageMsOfFolder, withReport } from "./job-facts.js";
import { LeftBehind } from "./left-behind.js";

/** At most this many finished jobs stay in the metrics, so that the number of series is bounded. */
const MOST_FINISHED = 2000;

/** Logs a warning. `example` says where the problem was met, and may differ each time. */
export type Warn = (problem: string, example?: string) => void;

/** The jobs of this node: those being followed, those that cannot be, and those that have lately finished. */
export class FollowedJobs implements Listener {
  readonly counts = { finished: 0, missed: 0 };
  readonly #context: JobContext;
  readonly #lingerMs: number;
  readonly #warn: Warn;
  readonly #bootId: string;
  /** The jobs that an earlier agent left running and that have not been found again yet, by the key of their cgroup. */
  readonly #leftovers: Map<string, Leftover>;
  readonly #leftBehind: LeftBehind;
  /** The keys of the cgroups that were left behind at the last search. A requeued job can come back to one. */
  #deserted = new Set<string>();
  readonly #byDir = new Map<string, FollowedJob>();
  readonly #ids = new Set<string>();
  /** The jobs that were found and could not be followed. It maps each one's folder to the key of its cgroup. */
  readonly #unreadable = new Map<string, string>();
  /** The finished jobs that are still in the metrics, by id, oldest first. */
  readonly #finished = new Map<string, { view: JobView; endedAtMs: number }>();
  /** The jobs that have ended, and wait for their scheduler to say how. */
  readonly #filings = new Set<Promise<unknown>>();

  constructor(context: JobContext, leftovers: Map<string, Leftover>, lingerMs: number, warn: Warn) {
    this.#context = context;
    this.#leftovers = leftovers;
    this.#lingerMs = lingerMs;
    this.#warn = warn;
    this.#bootId = bootId(context.host.procDir);
    this.#leftBehind = new LeftBehind(context.host.procDir);
  }

  get unreadableCount(): number {
    return this.#unreadable.size;
  }

  isFollowed(dir: string): boolean {
    return this.#byDir.has(dir);
  }

  found(sighting: Sighting): void {
    this.#follow(sighting, false);
  }

  gone(dir: string): void {
    const job = this.#byDir.get(dir);
    if (job) this.#finish(job);
    if (this.#unreadable.delete(dir)) this.counts.missed++;
  }

  /** Follows the jobs that a search of the whole tree has found, and ends those whose cgroups have gone or were left behind. */
  searched(sightings: Sighting[]): void {
    // An earlier agent's jobs go first, so that no new job takes the id of one.
    const isNew = (sighting: Sighting): number => Number(!this.#leftovers.has(this.#keyOf(sighting)));
    const deserted = new Set<string>();
    for (const sighting of sightings.toSorted((a, b) => isNew(a) - isNew(b))) {
      const isUnknown = isNew(sighting) && !this.#byDir.has(sighting.place.dir);
      if (isUnknown && this.#leftBehind.has(sighting, ageMsOfFolder(sighting))) deserted.add(this.#keyOf(sighting));
      else this.#follow(sighting, true);
    }
    for (const job of this.#byDir.values()) {
      if (!this.#leftBehind.has(job.sighting, job.ageMs)) continue;
      deserted.add(this.#keyOf(job.sighting));
      this.#finish(job);
    }
    this.#deserted = deserted;

    for (const dir of this.#unreadable.keys()) if (!existsSync(dir)) this.gone(dir);
    const stillThere = new Set(this.#unreadable.values());
    for (const [key, leftover] of this.#leftovers) {
      if (stillThere.has(key)) continue;
      this.#leftovers.delete(key);
      this.#track(this.#endUnseen(leftover));
    }
    for (const job of this.#byDir.values()) if (job.needsPolling) job.catchUp();
    this.#forgetFinished();
  }

  views(): { running: JobView[]; finished: JobView[] } {
    this.#forgetFinished();
    return {
      running: [...this.#byDir.values()].filter((job) => !job.awaitsNumber).map((job) => job.view()),
      finished: Array.from(this.#finished.values(), ({ view }) => view),
    };
  }

  /** Leaves the running jobs for the next agent to carry on with, and files those that have ended. */
  async close(): Promise<void> {
    const jobs = [...this.#byDir.values()];
    this.#byDir.clear();
    for (const job of jobs) job.stop();
    this.#context.enquirer.close();
    await Promise.all(this.#filings);
  }

  /** `wasThere` is true for a job that a search found, which may have been running for long. */
  #follow(sighting: Sighting, wasThere: boolean): void {
    const { dir } = sighting.place;
    const known = this.#byDir.get(dir);
    if (known?.sighting.status.ino === sighting.status.ino) return;
    if (known) this.#finish(known);

    const cgroupKey = this.#keyOf(sighting);
    const leftover = this.#leftovers.get(cgroupKey);
    const id = this.#unusedId(leftover?.id ?? knownIdOf(sighting.match, dir, this.#context.host.procDir));
    const rename = (from: string, to: string): string => this.#rename(dir, from, to);
    try {
      const origin = this.#deserted.has(cgroupKey) ? "reused" : wasThere ? "searched" : "new";
      const job = new FollowedJob(this.#context, { sighting, id, cgroupKey, origin, leftover, rename });
      this.#leftovers.delete(cgroupKey);
      this.#unreadable.delete(dir);
      this.#finished.delete(id);
      this.#byDir.set(dir, job);
      this.#ids.add(id);
      const { scheduler } = sighting.match;
      if (scheduler !== "none") {
        this.#context.guard?.enrol(
          { id: sighting.match.name, scheduler, place: sighting.place, inode: sighting.status.ino },
          job,
        );
      }
      void job.ended.then(() => this.#finish(job));
    } catch (error) {
      this.#unreadable.set(dir, cgroupKey);
      const cause = error instanceof JobgaugeError ? error.cause : error;
      if (!existsSync(dir)) this.gone(dir);
      else this.#warn(`cannot follow a job, and will try again: ${explain(cause)}`, `job ${id} in ${dir}`);
    }
  }

  /** The key tells a cgroup from any other that has had its path, in this boot or an earlier one. */
  #keyOf({ status }: Sighting): string {
    return `${this.#bootId}-${status.ino}`;
  }

  /** Adds ~2, ~3 and so on to an id that is in use, because two series with one label would fail the whole scrape. */
  #unusedId(id: string): string {
    let unused = id;
    for (let count = 2; this.#ids.has(unused); count++) unused = `${id}~${count}`;
    return unused;
  }

  #rename(dir: string, from: string, to: string): string {
    // A job that has ended holds no id any longer.
    if (this.#byDir.get(dir)?.id !== from) return to;
    const id = this.#unusedId(to);
    this.#ids.delete(from);
    this.#ids.add(id);
    this.#finished.delete(id);
    return id;
  }

  #finish(job: FollowedJob): void {
    const { dir } = job.sighting.place;
    if (this.#byDir.get(dir) !== job) return;
    this.#byDir.delete(dir);
    this.#ids.delete(job.id);
    const filed = job.file();
    this.#context.guard?.end(job.sighting.status.ino, filed);
    this.counts.finished++;
    const { id } = job;
    const finished = { view: job.view(), endedAtMs: performance.now() };
    if (!job.awaitsNumber) this.#finished.set(id, finished);
    // A short job is first reported after its end.
    this.#track(filed.then(() => job.id === id && Object.assign(finished, { view: job.view() })));
    this.#forgetFinished();
  }

  async #endUnseen(leftover: Leftover): Promise<void> {
    const { job, cpus } = leftover.start.subject;
    const report = job && !leftover.replay.end && (await this.#context.enquirer.lastReport(job));
    if (job && report) {
      const facts = withReport({ job: { uid: null, requestedBytes: null, ...job }, cpuList: null, cpus }, report, true);
      Object.assign(leftover.start.subject, { job: facts.job, cpus: facts.cpus });
    }
    endLeftover(leftover);
  }

  #track(filing: Promise<unknown>): void {
    this.#filings.add(filing);
    void filing.finally(() => this.#filings.delete(filing));
  }

  #forgetFinished(): void {
    for (const [id, { endedAtMs }] of this.#finished) {
      if (this.#finished.size <= MOST_FINISHED && performance.now() - endedAtMs < this.#lingerMs) return;
      this.#finished.delete(id);
    }
  }
}

function explain(error: unknown): string {
  if (errnoName(error) === "EMFILE") return "there are too many open files; raise the limit (LimitNOFILE)";
  return errnoName(error) === "ENOENT" ? "its cgroup has no memory controller" : reasonOf(error);
}
