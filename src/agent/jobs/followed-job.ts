import type { NativeMeter } from "../../base/addon/types.js";
import type { CgroupHost } from "../../core/linux/cgroup/host.js";
import { cpuDirFor } from "../../core/linux/cgroup/locate.js";
import { memoryVersion } from "../../core/linux/cgroup/memory-files.js";
import { cgroupSource } from "../../core/measure/target-parts.js";
import { Recorder } from "../../core/recording/recorder.js";
import { Measurement } from "../../core/sampling/measurement.js";
import type { Sampler } from "../../core/sampling/sampler.js";
import type { Loan, Summary } from "../../core/sampling/summary.js";
import { schedulerNamed } from "../../core/schedulers/jobs.js";
import type { Guard } from "../../rescue/guard/guard.js";
import type { Followed } from "../../rescue/guard/guarded-job.js";
import type { History, JobWriter } from "../history/history.js";
import { stemOf } from "../history/layout.js";
import type { Leftover } from "../history/leftovers.js";
import type { JobView } from "../metrics/job-view.js";
import type { Sighting } from "./discovery.js";
import { ageSecondsOfJob, factsOf, type JobFacts } from "./job-facts.js";
import { firstBeginning, resumedBeginning } from "./past.js";
import { Steps } from "./steps.js";

/** After a job or a step has begun, the facts that were missing are looked for again at these delays. */
const RETRY_DELAYS_MS = [15, 50, 200, 1000, 5000];
/** A job can hold a node for hours before its owner starts a process there. */
const LATER_RETRY_MS = 60_000;

/** What all of an agent's jobs share. */
export interface JobContext {
  host: CgroupHost;
  sampler: Sampler;
  history: History;
  meter: NativeMeter | null;
  guard: Guard | null;
  recentWindowSeconds: number;
}

export interface Arrival {
  sighting: Sighting;
  id: string;
  cgroupKey: string;
  /** Whether it was found by a search, and may be old. */
  wasThere: boolean;
  leftover: Leftover | undefined;
}

/** Jobs share the node's energy by the CPUs that they are confined to, or equally where they are not. */
function weightOf({ cpuList }: JobFacts): number {
  return cpuList?.length || 1;
}

/** One job on this node, from when the agent finds its cgroup until that is removed. */
export class FollowedJob implements Followed {
  readonly id: string;
  readonly sighting: Sighting;
  readonly #host: CgroupHost;
  readonly #writer: JobWriter;
  readonly #recorder: Recorder;
  readonly #measurement: Measurement;
  readonly #steps: Steps | undefined;
  readonly #startedAtMs: number;
  #facts: JobFacts;
  #retry: NodeJS.Timeout | undefined;

  /** Throws if its cgroup cannot be read, having stored nothing. */
  constructor({ host, sampler, history, meter, recentWindowSeconds }: JobContext, arrival: Arrival) {
    const { sighting, id, cgroupKey, wasThere, leftover } = arrival;
    const { place, match } = sighting;
    const {
      past,
      lifetime,
      notes,
      energy: earlier,
    } = leftover ? resumedBeginning(leftover) : firstBeginning(ageSecondsOfJob(host, sighting, wasThere));
    this.id = id;
    this.sighting = sighting;
    this.#host = host;
    this.#startedAtMs = Date.parse(past.startedAt);
    this.#facts = factsOf(host, sighting, id, leftover?.start.subject.job);
    this.#writer = leftover?.writer ?? history.writer(stemOf(id, past.startedAt), cgroupKey);
    this.#writer.setJob(this.#facts.job);
    this.#recorder = new Recorder((bytes) => this.#writer.append(bytes), {
      segmentsBefore: leftover?.replay.segmentCount,
    });

    const version = memoryVersion(host);
    const cgroup = { version, memoryDir: place.dir, cpuDir: cpuDirFor(host, place), owned: false };
    // A service or a container would take as much as the largest job, since it may use every CPU.
    const energy = meter && match.scheduler !== "none" ? { meter, weight: weightOf(this.#facts), earlier } : undefined;
    const target = {
      native: { cgroup, lifetime: { ...lifetime, recentWindowSeconds }, energy },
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
      this.#steps.catchUp();
    }
    watch.takeBatch();
    this.#retryFacts(0);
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
    return this.#facts.cpuList?.length ?? null;
  }

  showLoan(loan: Loan): void {
    this.#setFacts({ ...this.#facts, job: { ...this.#facts.job, requestedBytes: loan.requestedBytes, loan } });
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
    if (!this.#steps?.catchUp()) return;
    this.#refreshFacts();
    this.#retryFacts(0);
  }

  /** Takes the last reading. Unless `file` follows, the next agent carries on from there. */
  stop(): void {
    clearTimeout(this.#retry);
    this.#steps?.close();
    this.#measurement.watch.finish();
  }

  /** Ends its recording, and leaves its summary. */
  file(): Summary {
    this.stop();
    const summary = this.#measurement.conclude();
    this.#recorder.end(summary);
    this.#writer.end(summary);
    return summary;
  }

  #refreshFacts(): void {
    const found = factsOf(this.#host, this.sighting, this.id, this.#facts.job);
    this.#setFacts({ job: found.job, cpuList: found.cpuList ?? this.#facts.cpuList });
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
    const isNew = Date.now() - this.#startedAtMs < 2000;
    if (knowsOwner && (!isNew || (job.requestedBytes !== null && cpuList !== null))) return;
    this.#retry = setTimeout(() => {
      this.#refreshFacts();
      this.#retryFacts(attempt + 1);
    }, RETRY_DELAYS_MS[attempt] ?? LATER_RETRY_MS).unref();
  }
}
