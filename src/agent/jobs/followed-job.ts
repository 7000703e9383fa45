import { join } from "node:path";
import type { NativeMeter } from "../../base/addon/energy-types.js";
import type { NativeGpus } from "../../base/addon/gpu-types.js";
import type { CgroupHost } from "../../core/linux/cgroup/host.js";
import { cpuDirFor } from "../../core/linux/cgroup/locate.js";
import { memoryVersion } from "../../core/linux/cgroup/memory-files.js";
import { processesBeneath } from "../../core/linux/cgroup/subtree.js";
import { uidOf } from "../../core/linux/proc/process.js";
import { cgroupSource } from "../../core/measure/target-parts.js";
import { Recorder } from "../../core/recording/recorder.js";
import { Measurement } from "../../core/sampling/measurement.js";
import type { Sampler } from "../../core/sampling/sampler.js";
import type { Job, Loan, Summary } from "../../core/sampling/summary.js";
import { isNumbered, knownIdOf, schedulerNamed } from "../../core/schedulers/jobs.js";
import type { Guard } from "../../rescue/guard/guard.js";
import type { Followed } from "../../rescue/guard/guarded-job.js";
import type { History, JobWriter } from "../history/history.js";
import { stemOf } from "../history/layout.js";
import type { Leftover } from "../history/leftovers.js";
import type { JobView } from "../metrics/job-view.js";
import type { Sighting } from "./discovery.js";
import type { Enquirer } from "./enquirer.js";
import { gpusOfJob } from "./gpus.js";
import type { Report } from "./informants.js";
import { type Enquired, JobEnquiries } from "./job-enquiries.js";
import {
  ageSecondsOfJob,
  factsOf,
  hasBeenReported,
  type JobFacts,
  mayHaveCompleted,
  type Origin,
  withMemoryPerCpu,
  withReport,
} from "./job-facts.js";
import { firstBeginning, resumedBeginning } from "./past.js";
import { Steps } from "./steps.js";

/** After a job or a step has begun, the facts that were missing are looked for again at these delays. */
const RETRY_DELAYS_MS = [15, 50, 200, 1000, 5000];
/** Its processes can be gone in a moment, but its limits stay as long as its cgroup. Some sites set none. */
const LIMITS_RETRY_MS = 250;
/** A job can hold a node for hours before its owner starts a process there. */
const LATER_RETRY_MS = 60_000;
/** For so long a new job's cgroup may lack its limits, and the daemon that tells its number. */
const NEW_FOR_MS = 2000;

/** What all of an agent's jobs share. */
export interface JobContext {
  host: CgroupHost;
  sampler: Sampler;
  history: History;
  meter: NativeMeter | null;
  gpus: NativeGpus | undefined;
  guard: Guard | null;
  enquirer: Enquirer;
  recentWindowSeconds: number;
}

export interface Arrival {
  sighting: Sighting;
  id: string;
  cgroupKey: string;
  origin: Origin;
  leftover: Leftover | undefined;
  /** Gives up the job's id for another, and returns that as it is to be spelt. */
  rename: (from: string, to: string) => string;
}

/** Jobs share the node's energy by their CPUs, or equally where those are not known. */
function weightOf({ cpus }: JobFacts): number {
  return cpus || 1;
}

/** One job on this node, from when the agent finds its cgroup until that is removed. */
export class FollowedJob implements Followed, Enquired {
  readonly sighting: Sighting;
  readonly #host: CgroupHost;
  readonly #enquirer: Enquirer;
  readonly #rename: Arrival["rename"];
  readonly #writer: JobWriter;
  readonly #recorder: Recorder;
  readonly #measurement: Measurement;
  readonly #steps: Steps | undefined;
  readonly #startedAtMs: number;
  readonly #enquiries: JobEnquiries;
  #facts: JobFacts;
  #retry: NodeJS.Timeout | undefined;

  /** Throws if its cgroup cannot be read, having stored nothing. */
  constructor({ host, sampler, history, meter, gpus, enquirer, recentWindowSeconds }: JobContext, arrival: Arrival) {
    const { sighting, id, cgroupKey, origin, leftover } = arrival;
    const { place, match } = sighting;
    const {
      past,
      lifetime,
      notes,
      energy: earlier,
    } = leftover ? resumedBeginning(leftover) : firstBeginning(ageSecondsOfJob(host, sighting, origin));
    this.sighting = sighting;
    this.#host = host;
    this.#enquirer = enquirer;
    this.#rename = arrival.rename;
    this.#startedAtMs = Date.parse(past.startedAt);
    this.#facts = factsOf(host, sighting, id, leftover?.start.subject);
    this.#writer = leftover?.writer ?? history.writer(stemOf(id, past.startedAt), cgroupKey);
    this.#writer.setJob(this.#facts.job);
    this.#recorder = new Recorder((bytes) => this.#writer.append(bytes), {
      segmentsBefore: leftover?.replay.segmentCount,
    });

    const version = memoryVersion(host);
    const cgroup = { version, memoryDir: place.dir, cpuDir: cpuDirFor(host, place), owned: false };
    // A service or a container would take as much as the largest job, since it may use every CPU.
    const energy = meter && match.scheduler !== "none" ? { meter, weight: weightOf(this.#facts), earlier } : undefined;
    const ownGpus = gpus && gpusOfJob(gpus, this.#facts.job, earlier, leftover);
    const target = {
      native: { cgroup, lifetime: { ...lifetime, recentWindowSeconds }, energy, gpus: ownGpus },
      source: cgroupSource(version, match.scheduler === "none" ? "cgroup" : "job"),
      job: this.#facts.job,
      cpus: this.cpus,
      notes,
    };
    const watched = match.scheduler === "none" ? { cgroup: place.dir } : { job: id };
    this.#measurement = new Measurement(
      target,
      { command: null, watched },
      { followers: [this.#recorder], sampler, past },
    );
    const { watch } = this.#measurement;
    const stepsAmong = schedulerNamed(match.scheduler)?.stepsAmong;
    if (stepsAmong) {
      this.#steps = new Steps(place.dir, stepsAmong, watch, past.summarizer.phases.openNames(), () => this.catchUp());
    }
    const begun = this.#steps?.catchUp() ?? [];
    watch.takeBatch();
    this.#retryFacts(0);
    this.#enquiries = new JobEnquiries(enquirer, this, gpus !== undefined);
    this.#enquireAbout(begun);
  }

  get job(): Job {
    return this.#facts.job;
  }

  get id(): string {
    return this.#facts.job.id;
  }

  /** Whether the job is about to get the id that users know. Until then it would only add a stray series. */
  get awaitsNumber(): boolean {
    return this.#lacksNumber && this.#isNew;
  }

  get #lacksNumber(): boolean {
    return this.#facts.job.sluid !== undefined && !isNumbered(this.id);
  }

  get ageMs(): number {
    return Date.now() - this.#startedAtMs;
  }

  get #isNew(): boolean {
    return this.ageMs < NEW_FOR_MS;
  }

  /** Settles when its cgroup has gone, or when it has been stopped. */
  get ended(): Promise<void> {
    return this.#measurement.ended;
  }

  get needsPolling(): boolean {
    return this.#steps?.isWatching === false;
  }

  get user(): string | null {
    return this.#facts.job.user;
  }

  get cpus(): number | null {
    return this.#facts.cpus;
  }

  showLoan(loan: Loan): void {
    const { job } = this.#facts;
    const requestedBytes = (hasBeenReported(job) ? job.requestedBytes : null) ?? loan.requestedBytes;
    this.amend({ requestedBytes, loan });
  }

  takeReport(report: Report, isLast = false): void {
    const facts = withReport(this.#facts, report, isLast);
    const id = this.#lacksNumber && report.id ? this.#rename(this.id, report.id) : this.id;
    this.#setFacts({ ...facts, job: { ...facts.job, id } });
  }

  amend(facts: Partial<Job>): void {
    if (facts.gpuIds) this.#measurement.watch.giveGpus(facts.gpuIds);
    this.#setFacts({ ...this.#facts, job: { ...this.#facts.job, ...facts } });
  }

  findProcess(): string | null {
    const { procDir } = this.#host;
    const pids = processesBeneath(this.sighting.place.dir).toSorted((a, b) => a - b);
    const first = pids.find((pid) => uidOf(procDir, pid) === this.job.uid);
    return first === undefined ? null : join(procDir, String(first));
  }

  view(): JobView {
    return {
      ...this.#facts,
      place: this.sighting.place,
      startedAtMs: this.#startedAtMs,
      gauges: this.#measurement.watch.gauges(),
    };
  }

  /** Looks for steps that have begun or ended. */
  catchUp(): void {
    const begun = this.#steps?.catchUp() ?? [];
    if (begun.length === 0) return;
    this.#refreshFacts();
    this.#retryFacts(0);
    this.#enquireAbout(begun);
  }

  /** Takes the last reading. Unless `file` follows, the next agent carries on from there. */
  stop(): void {
    this.#enquiries.stop();
    clearTimeout(this.#retry);
    this.#steps?.close();
    this.#measurement.watch.finish();
  }

  /** Stops at once. When its scheduler has said how it ended, or cannot, it ends its recording and leaves its summary. */
  async file(): Promise<Summary> {
    this.stop();
    await this.#enquiries.finish();
    if (mayHaveCompleted(this.job) && this.#measurement.mayHaveUnseenSignal) await this.#enquiries.readSubmitLine();
    this.#setFacts(withMemoryPerCpu(this.#facts, this.#measurement.watch.gauges().channels.askedPerCpuBytes));
    const isEndUnknown = this.job.state === null && this.#enquirer.canAsk(this.job);
    const summary = this.#measurement.conclude({ isEndUnknown });
    this.#recorder.end(summary);
    this.#writer.end(summary);
    return summary;
  }

  #refreshFacts(): void {
    const { job } = this.#facts;
    const id = this.#lacksNumber ? knownIdOf(job, this.sighting.place.dir, this.#host.procDir) : job.id;
    this.#setFacts(factsOf(this.#host, this.sighting, id === job.id ? id : this.#rename(job.id, id), this.#facts));
  }

  /** Only the steps of srun have names of their own. They also get a --signal that is not for the script. */
  #enquireAbout(begun: string[]): void {
    if (!begun.some((phase) => /\d$/.test(phase))) return;
    this.amend({ catchesSignals: true });
    void this.#enquiries.nameSteps();
  }

  #setFacts(facts: JobFacts): void {
    if (JSON.stringify(facts) === JSON.stringify(this.#facts)) return;
    this.#facts = facts;
    this.#writer.setJob(facts.job);
    this.#measurement.watch.reweigh(weightOf(facts));
    this.#measurement.amend({ job: facts.job, cpus: this.cpus });
  }

  #retryFacts(attempt: number): void {
    clearTimeout(this.#retry);
    const { job, cpuList } = this.#facts;
    const knowsOwner = Boolean(job.uid) || this.sighting.match.uid !== null || job.scheduler === "none";
    const isKnown = hasBeenReported(job) || (knowsOwner && !this.#lacksNumber);
    if (isKnown && (!this.#isNew || (job.requestedBytes !== null && cpuList !== null))) return;
    const delayMs = Math.max(RETRY_DELAYS_MS[attempt] ?? LATER_RETRY_MS, isKnown ? LIMITS_RETRY_MS : 0);
    this.#retry = setTimeout(() => {
      this.#refreshFacts();
      this.#retryFacts(attempt + 1);
    }, delayMs).unref();
  }
}
