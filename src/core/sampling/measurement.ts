import { hostname } from "node:os";
import type { Incident, SampleBatch, Samples, Segment, WatchStatus } from "../../base/addon/batch-types.js";
import type { NativeTarget } from "../../base/addon/target-types.js";
import { deferred } from "../../base/deferred.js";
import { messageOf } from "../../base/errors.js";
import type { Optional, SettingsOf } from "../../base/settings/setting.js";
import { countOf } from "../../base/units.js";
import { mayHaveUnseenSignal } from "../advice/evidence.js";
import type { Signs } from "../figures/signs.js";
import type { Follower } from "./follower.js";
import { notesOnGpus } from "./gpus.js";
import type { Phases } from "./phases.js";
import { examine, stillHolds } from "./post-mortem.js";
import type { Sampler } from "./sampler.js";
import type { SAMPLING_SETTINGS } from "./settings.js";
import { roundToMicrosecond } from "./span.js";
import { type Ending, Summarizer } from "./summarizer.js";
import type { PostMortem, Sampling, Subject, Summary } from "./summary.js";
import { Tail } from "./tail.js";
import { DEFAULT_INTERVAL_MS, Watch } from "./watch.js";

/** What to sample, and what the summary is to say about it. */
export interface Target extends Pick<Subject, "job" | "source" | "cpus"> {
  native: NativeTarget;
  notes: string[];
}

export interface SamplingOptions extends Optional<SettingsOf<typeof SAMPLING_SETTINGS>> {
  /**
   * Called a few times a second with the new samples, and at once after an OOM kill or near the limit.
   * If the event loop stalls for seconds, neighbouring samples are merged into their maximum.
   */
  onSamples?: ((samples: Samples) => void) | undefined;
}

/** What is known of a target's life before this measurement of it. */
export interface Past {
  startedAt: string;
  summarizer: Summarizer;
  postMortem: PostMortem | null;
  sampling: Omit<Sampling, "intervalSeconds">;
}

/** What jobgauge itself can ask for, beyond the library's options. */
export interface FollowedOptions extends SamplingOptions, Optional<Pick<Subject, "inputBytes" | "task">> {
  label?: string | undefined;
  followers?: Follower[];
  sampler?: Sampler;
  past?: Past;
  /** Has summaries list only the heaviest of hundreds of phases. The measurement's `phases` still has them all. */
  isAbridged?: boolean;
}

const CUT_OFF =
  "jobgauge did not see the end: the job is still running, or was killed. The figures go as far as it saw.";
const KILLED_UNSEEN = "jobgauge's sampler was killed. The figures end there, so the kill may be later than they say.";

/** A watch on its way to a summary. */
export class Measurement {
  readonly watch: Watch;
  readonly #intervalMs: number;
  readonly #notes: string[];
  readonly #summarizer: Summarizer;
  readonly #pastSampling: Past["sampling"];
  readonly #ended = deferred();
  readonly #tail = new Tail();
  readonly #followers: Follower[];
  readonly #ownPids: number[];
  readonly #isAbridged: boolean;
  #onSamples: SamplingOptions["onSamples"];
  #subject: Subject;
  #postMortem: PostMortem | null;
  /** The post-mortem of the latest step towards the limit, for as long as memory stays near that. */
  #approach: PostMortem | null = null;
  #latest: Segment | undefined;
  #breakdown: Ending["breakdown"];

  constructor(target: Target, { command, watched }: Pick<Subject, "command" | "watched">, options: FollowedOptions) {
    const { job, source, cpus } = target;
    const { past, label = null, inputBytes = null, task = null } = options;
    const startedAt = past?.startedAt ?? new Date().toISOString();
    this.#subject = { command, watched, label, inputBytes, task, host: hostname(), startedAt, job, source, cpus };
    this.#summarizer = past?.summarizer ?? new Summarizer();
    this.#postMortem = past?.postMortem ?? null;
    this.#pastSampling = past?.sampling ?? { ticks: 0, missed: 0, throttled: 0, longestGapSeconds: 0 };
    this.#intervalMs = options.intervalMs ?? DEFAULT_INTERVAL_MS;
    this.#notes = [...target.notes];
    this.#onSamples = options.onSamples;
    this.#followers = options.followers ?? [];
    this.#isAbridged = options.isAbridged ?? false;
    const { overhead, lifetime } = target.native;
    const mayRest = options.intervalMs === undefined && !lifetime;
    const isPatient = !this.#onSamples && this.#followers.every((follower) => follower.isPatient);
    this.#ownPids = overhead?.of === "process" ? [process.pid, ...overhead.helperPids] : [];
    this.watch = new Watch(
      { ...target.native, mayRest, isPatient },
      this.#intervalMs,
      (batch) => this.#receive(batch),
      options.sampler,
    );
    this.amend({});
  }

  /** Adds facts that become known only after the start. */
  amend(facts: Partial<Pick<Subject, "job" | "cpus">>): void {
    this.#subject = { ...this.#subject, ...facts };
    const opening = { subject: this.#subject, intervalSeconds: this.#intervalMs / 1000, notes: this.#notes };
    for (const follower of this.#followers) follower.begin(opening);
  }

  /** Settles when the target has gone or the watch has been finished. */
  get ended(): Promise<void> {
    return this.#ended.promise;
  }

  get phases(): Phases {
    return this.#summarizer.phases;
  }

  get signs(): Signs {
    return this.#summarizer.signs;
  }

  /** Whether the request would keep the job's time for want of the line that submitted it. */
  get mayHaveUnseenSignal(): boolean {
    return mayHaveUnseenSignal({ ...this.#subject, signs: this.signs });
  }

  get isNearLimit(): boolean {
    return this.#approach !== null;
  }

  note(sentence: string): void {
    this.#notes.push(sentence);
  }

  #receive(batch: SampleBatch): void {
    this.#summarizer.add(batch);
    this.#tail.add(batch.samples);
    const { incident, latest, ended } = batch;
    const detail = incident || ended ? this.#tail.around(incident?.seconds ?? latest.endSeconds) : null;
    const postMortem = incident && this.#examine(incident);
    if (incident?.killed) this.#postMortem = postMortem;
    else this.#approach = postMortem ?? this.#approach;
    const neededBytes = batch.samples.neededBytes.at(-1) ?? Infinity;
    if (this.#approach && !stillHolds(this.#approach, neededBytes, latest)) this.#approach = null;
    this.#latest = latest;
    this.#breakdown = batch.breakdown;
    const sampling = (): Sampling => this.#sampling(this.watch.status());
    for (const follower of this.#followers) follower.add({ ...batch, postMortem, detail, sampling });
    try {
      if (batch.samples.seconds.length > 0) this.#onSamples?.(batch.samples);
    } catch (error) {
      this.#onSamples = undefined;
      this.note(`onSamples threw, and was not called again: ${messageOf(error)}`);
    }
    if (batch.ended) this.#ended.resolve();
  }

  #examine(incident: Incident): PostMortem {
    const whole = this.#summarizer.outline.curve();
    return examine(incident, { tail: this.#tail.around(incident.seconds), whole, ownPids: this.#ownPids });
  }

  /**
   * Gives the summary that is true if nothing more is ever seen. There must have been a batch. With `limitDir`, it is
   * the one that is true if this process is killed at that cgroup's limit.
   */
  soFar(limitDir?: string): Summary {
    const latest = this.#latest;
    if (!latest) throw new Error("there has been no batch");
    const { phases } = this;
    this.#summarizer.preview(latest);
    const ending = this.#ending({ complete: false });
    if (limitDir === undefined) {
      ending.postMortem ??= this.#approach;
      ending.notes.push(CUT_OFF);
    } else {
      const { endSeconds: seconds, limitBytes } = latest;
      const kinds = { heapBytes: 0, sharedBytes: 0, kernelBytes: 0, swappedBytes: 0 };
      const unseen = { seconds, killed: true, limitBytes, limitDir, kinds, processes: [], countedAtSeconds: seconds };
      ending.postMortem = { ...(this.#approach ?? this.#examine(unseen)), cause: "oom-kill" };
      ending.oom = { kills: 1, phase: phases.innermost(), limitBytes };
      ending.notes.push(KILLED_UNSEEN);
    }
    const summary = this.#summarizer.summary(this.#subject, { ...ending, isAbridged: true });
    // The kernel's own peak is known only for a segment that has ended.
    const open = phases.openIds();
    for (const { memory } of [summary, ...summary.phases.filter(({ id }) => open.has(id))]) memory.chargedExact = false;
    if (summary.phases.length < phases.count) {
      summary.notes.push(`Of ${countOf(phases.count, "phase")}, only the heaviest were kept.`);
    }
    return summary;
  }

  /** Finishes the watch if it is still running. */
  conclude(known: Partial<Pick<Ending, "exit" | "complete" | "isPartOfJob" | "isEndUnknown" | "signs">> = {}): Summary {
    this.watch.finish();
    // After a kill the request has room to spare, and the post-mortem is to say what jobgauge held at the time.
    const followers = this.#postMortem ? [] : this.#followers;
    const ownEndingBytes = followers.reduce((sum, { endingBytes = 0 }) => sum + endingBytes, 0);
    return this.#summarizer.summary(this.#subject, this.#ending({ ...known, ownEndingBytes }));
  }

  #ending(known: Partial<Ending>): Ending {
    const status = this.watch.status();
    return {
      exit: null,
      complete: true,
      breakdown: this.#breakdown,
      sampling: this.#sampling(status),
      postMortem: this.#postMortem,
      notes: [...this.#notes, ...notesOn(status), ...notesOnGpus(this.#latest, this.#subject.job)],
      isAbridged: this.#isAbridged,
      ...known,
    };
  }

  #sampling(status: WatchStatus): Sampling {
    const past = this.#pastSampling;
    return {
      intervalSeconds: this.#intervalMs / 1000,
      ticks: past.ticks + status.ticks,
      missed: past.missed + status.missed,
      throttled: past.throttled + status.throttled,
      restedSeconds: roundToMicrosecond(status.restedSeconds),
      longestGapSeconds: roundToMicrosecond(Math.max(past.longestGapSeconds, status.longestGapSeconds)),
    };
  }
}

function notesOn({ refusedMarks, truncated }: WatchStatus): string[] {
  const notes: string[] = [];
  if (refusedMarks > 0) {
    notes.push(`Refused ${countOf(refusedMarks, "mark")}: a name is 1 to 512 bytes, and there can be 100,000 marks.`);
  }
  if (truncated) notes.push("There were more cgroups or processes than could be followed, so the peak may be low.");
  return notes;
}
