import type { Breakdown, Channels, SampleBatch, Samples, Segment } from "../../base/addon/batch-types.js";
import { findingsOf } from "../advice/findings.js";
import { gpuFindingsOf } from "../advice/gpus.js";
import { suggestRequest } from "../advice/request.js";
import { addSigns, type Signs } from "../figures/signs.js";
import { Outline } from "./outline.js";
import { Parallelism } from "./parallelism.js";
import { Phases } from "./phases.js";
import { programsOf, ranksOf } from "./programs.js";
import type { Exit, Figures, PostMortem, Sampling, Subject, Summary } from "./summary.js";

/** What is known about a measurement only once it is over. */
export interface Ending {
  exit: Exit | null;
  complete: boolean;
  sampling: Sampling;
  breakdown?: Breakdown | undefined;
  postMortem: PostMortem | null;
  notes: string[];
  /** Whether the job was running before the measurement began, and may have run on after it. */
  isPartOfJob?: boolean;
  /** Whether the job's scheduler was asked how the job had ended, and did not say. */
  isEndUnknown?: boolean;
  /** The memory that jobgauge will take to write its outputs, which no sample can show. */
  ownEndingBytes?: number;
  /** The signs that no sampler here could read, such as what the kernel told whoever waited for the command. */
  signs?: Channels | undefined;
  /** A kill that no segment shows. */
  oom?: Figures["oom"];
  /** Whether to list only the heaviest of hundreds of phases. */
  isAbridged?: boolean;
}

const UNWAITED = "The command does not wait for its children, so a tree cannot tell how much CPU time they used.";

/** Makes a summary out of batches. It reads no clock and no file. */
export class Summarizer {
  readonly phases = new Phases();
  readonly outline = new Outline();
  readonly #parallelism = new Parallelism();
  readonly #signs: Signs = {};
  #sampledChargedBytes: number | null = null;

  get signs(): Signs {
    return this.#signs;
  }

  addSamples({ seconds, neededBytes, chargedBytes }: Omit<Samples, "cpuSeconds">): void {
    this.outline.add(seconds, neededBytes);
    if (chargedBytes)
      this.#sampledChargedBytes = chargedBytes.reduce((a, b) => Math.max(a, b), this.#sampledChargedBytes ?? 0);
  }

  add({ samples, segments }: Pick<SampleBatch, "samples" | "segments">): void {
    this.addSamples(samples);
    if (samples.cpuSeconds) this.#parallelism.add(samples.seconds, samples.cpuSeconds);
    for (const segment of segments) this.addSegment(segment);
  }

  addSegment(segment: Segment): void {
    addSigns(this.#signs, segment.channels);
    this.phases.add(segment);
  }

  /** Has the next summary include a segment that is still open. */
  preview(segment: Segment): void {
    addSigns(this.#signs, segment.channels);
    this.phases.preview(segment);
  }

  summary(subject: Subject, ending: Ending): Summary {
    const { exit, complete, sampling, postMortem, notes, breakdown, isPartOfJob = false } = ending;
    addSigns(this.#signs, ending.signs ?? {});
    const figures = this.phases.whole();
    if (figures.memory.overheadBytes > 0) figures.memory.overheadBytes += ending.ownEndingBytes ?? 0;
    if (ending.oom) figures.oom = ending.oom;
    const phase = postMortem?.cause === "oom-kill" ? (figures.oom?.phase ?? null) : this.phases.innermost();
    const onCpu = this.#signs.unseenCpuSeconds && figures.cpu.userSeconds === null ? [UNWAITED] : [];
    const programs = breakdown ? programsOf(breakdown.programs, figures) : null;
    const phases = ending.isAbridged ? this.phases.abridged() : this.phases.list();
    const run = { ...subject, ...figures, programs };
    return {
      schema: 1,
      ...subject,
      exit,
      complete,
      ...figures,
      sampling,
      programs,
      ranks: breakdown ? ranksOf(breakdown.ranks) : null,
      jobNodes: null,
      findings: [...gpuFindingsOf(run, phases), ...findingsOf(run)],
      request: suggestRequest({
        ...subject,
        ...ending,
        ...figures,
        isPartOfJob,
        signs: this.#signs,
        parallelism: this.#parallelism,
        sampledChargedBytes: this.#sampledChargedBytes,
      }),
      postMortem: postMortem && { ...postMortem, phase },
      outlineBytes: this.outline.slices(),
      notes: [...notes, ...onCpu, ...this.phases.notes()],
      phases,
    };
  }
}
