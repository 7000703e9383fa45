// The runs of one kind of task, folded so that their number takes no memory.
import { MARGIN } from "../core/advice/request.js";
import type { Summary } from "../core/sampling/summary.js";
import { bucketOf, Histogram } from "./histogram.js";
import { type Run, seenRequestBytes } from "./run.js";
import type { Point } from "./trend.js";

/** The highest of a need: overall, and for each size of input. */
export class Envelope {
  readonly #bySize = new Map<number, Point>();
  highest = 0;

  add(inputBytes: number | null, need: number): void {
    this.highest = Math.max(this.highest, need);
    const key = inputBytes === null ? -Infinity : bucketOf(inputBytes);
    const [size, most] = this.#bySize.get(key) ?? [Infinity, 0];
    this.#bySize.set(key, [Math.min(size, inputBytes ?? -1), Math.max(most, need)]);
  }

  /** A run whose input is not known has the size -1. */
  points(): Point[] {
    return [...this.#bySize.values()];
  }
}

/** One resource. What the finished runs needed is kept apart from what the others say that it must not be below. */
export class Need {
  readonly finished = new Envelope();
  readonly floors = new Envelope();
  /** The peaks behind rounded requests, which show a slow rise that the rounding hides. */
  readonly unrounded = new Envelope();
}

const EXTREMES = ["seconds", "neededBytes", "inputBytes"] as const;

export class Group {
  readonly label: string;
  readonly counts: Record<Run["outcome"], number> = { finished: 0, "out-of-memory": 0, "timed-out": 0, "cut-short": 0 };
  readonly memory = new Need();
  readonly time = new Need();
  /** The most that any run called for. Runs that had no GPU leave this out. */
  gpus: { gpus: number; gpuMemoryBytes: number | null } | undefined;
  /** These are of the finished runs. A request's weight is its run's time. */
  readonly cpus = new Histogram();
  readonly wantedCpus = new Histogram();
  readonly neededBytes = new Histogram();
  readonly seconds = new Histogram();
  readonly inputBytes = new Histogram();
  readonly requestBytes = new Histogram();
  readonly asked = { memoryBytes: new Histogram(), cpus: new Histogram(), timeSeconds: new Histogram() };
  /** The finished run with the highest request, and its summary, which says how a request is spelt for its job. */
  leading: Run | null = null;
  example: Summary;
  /** Of the runs that were cut short, those that got furthest by each measure. */
  readonly furthest = new Map<(typeof EXTREMES)[number], Run>();
  readonly engines = new Set<string>();
  engineBytes = 0;
  othersBytes = 0;
  /** The longest time that a finished run's own summary asks for. */
  ownTimeSeconds = 0;
  /** Whether a finished run must keep a time limit that it did not know. */
  keepsUnknownTime = false;

  constructor(label: string, summary: Summary) {
    this.label = label;
    this.example = summary;
  }

  add(run: Run, summary: Summary): void {
    const { task, memory } = summary;
    const { outcome, inputBytes, asked, requestBytes, seconds } = run;
    this.counts[outcome]++;
    this.#addGpus(summary.request);
    this.engines.add(task?.engine ?? "");
    this.engineBytes = Math.max(this.engineBytes, task?.engineBytes ?? 0);
    if (!task) this.othersBytes = Math.max(this.othersBytes, memory.peakOthersBytes ?? 0);
    for (const key of ["memoryBytes", "cpus", "timeSeconds"] as const) this.asked[key].add(asked[key], seconds);
    if (outcome !== "finished") {
      this.#addUnfinished(run);
      return;
    }

    this.memory.finished.add(inputBytes, requestBytes);
    this.memory.unrounded.add(inputBytes, (1 + MARGIN) * run.neededBytes);
    this.time.finished.add(inputBytes, run.secondsOnCpus);
    this.ownTimeSeconds = Math.max(this.ownTimeSeconds, summary.request.timeSeconds ?? Infinity, run.secondsOnCpus);
    // A summary from before requests had a time has no CPUs in its request either.
    this.keepsUnknownTime ||= summary.request.timeSeconds === null && summary.request.cpus !== null;
    this.cpus.add(run.cpus);
    this.wantedCpus.add(run.wantedCpus);
    this.neededBytes.add(run.neededBytes);
    this.seconds.add(seconds);
    this.inputBytes.add(inputBytes);
    this.requestBytes.add(requestBytes, seconds);
    if (requestBytes > (this.leading?.requestBytes ?? 0)) [this.leading, this.example] = [run, summary];
  }

  #addGpus({ gpus, gpuMemoryBytes }: Summary["request"]): void {
    if (gpus === null) return;
    const bytes = Math.max(this.gpus?.gpuMemoryBytes ?? 0, gpuMemoryBytes ?? 0);
    this.gpus = { gpus: Math.max(this.gpus?.gpus ?? 0, gpus), gpuMemoryBytes: bytes || null };
  }

  #addUnfinished(run: Run): void {
    const { outcome, inputBytes, secondsOnCpus } = run;
    this.memory.floors.add(inputBytes, outcome === "out-of-memory" ? run.requestBytes : seenRequestBytes(run));
    this.time.floors.add(inputBytes, outcome === "timed-out" ? 2 * secondsOnCpus : secondsOnCpus);
    for (const key of EXTREMES) {
      if ((run[key] ?? 0) > (this.furthest.get(key)?.[key] ?? -1)) this.furthest.set(key, run);
    }
  }
}
