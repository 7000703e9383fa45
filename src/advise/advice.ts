// From a group of runs to what to ask for. docs/workflows.md has the rules in words.
import { countOf, formatBytes, formatPercent, MiB } from "../base/units.js";
import { growthOf, roundUpTime, TIME_MARGIN } from "../core/advice/cpus-and-time.js";
import { roundUp } from "../core/advice/request.js";
import type { Envelope, Group, Need } from "./group.js";
import type { Histogram, Range } from "./histogram.js";
import type { Asked, Run } from "./run.js";
import { type Curve, needAt, type Point, type Trend, trendOf } from "./trend.js";

export interface Advice {
  label: string;
  /** All the runs. Each finished, was killed for want of memory or time, or was cut short in another way. */
  runs: number;
  finished: number;
  outOfMemory: number;
  timedOut: number;
  cutShort: number;
  /** These three are of the runs that finished. */
  neededBytes: Range | null;
  wallSeconds: Range | null;
  inputBytes: Range | null;
  /** The median of what the runs asked for. */
  asked: Asked;
  /** The time is null if a run may have needed all of a time limit that is not known. */
  request: {
    memoryBytes: number;
    cpus: number;
    timeSeconds: number | null;
    guess: boolean;
    reasons: string[];
  } & Partial<NonNullable<Group["gpus"]>>;
  /** The part of the request's memory that is for a workflow engine's own processes. */
  engineBytes: number;
  /** How much less the same runs would have reserved at the request. It is negative if they asked for too little. */
  savings: { memoryByteSeconds: number | null; memoryShare: number | null; cpuSeconds: number | null };
  /** A smaller request that does for most runs, if it reserves much less to try that first and retry at the full one. */
  firstTry: { memoryBytes: number; retriedShare: number } | null;
  /** The request as a function of the input's size, for each resource that follows it. */
  byInput: { memoryBytes: Curve | null; timeSeconds: Curve | null };
  /** The size that was advised for, and whether it is larger than that of every run that finished. */
  forInput: { bytes: number; beyondSeen: boolean } | null;
}

/** This is for the start of a job, and of an engine's process in it. */
const SPARE_SECONDS = 120;
/** A run that got this much further than every finished one is unlike them. */
const UNLIKE = 1.2;
/** A need follows the input if it rises by more than this share. A request is rounded by up to 6%, and a peak is not. */
const LEAST_RISE = 0.1;
const LEAST_UNROUNDED_RISE = 0.02;

/** The next run is the highest so far with a chance of one in n + 1, and overshoots by more where runs differ more. */
export function widening(values: Histogram): number {
  const range = values.range();
  if (!range) return 0;
  const extra = (0.5 + 2 * (1 - range.median / (range.highest || 1))) / values.count;
  // The margin of each run's own request has room for less than this.
  return extra < 0.03 ? 0 : extra;
}

/** Gives the runs that did not finish, and of whose needs those that did say nothing. */
function unlikeRuns({ furthest, counts, ...finished }: Group): Run[] {
  const isUnlike = ([key, run]: ["seconds" | "neededBytes" | "inputBytes", Run]): boolean =>
    counts.finished === 0 || (run[key] ?? 0) > UNLIKE * (finished[key].range()?.highest ?? Infinity);
  return [...furthest].filter(isUnlike).map(([, run]) => run);
}

interface Estimate {
  amount: number;
  trend: Trend["kind"];
  curve: Curve | null;
  /** What the runs that did not finish call for, and whether that sets the amount. */
  floor: number;
  isFloor: boolean;
}

interface Terms {
  /** What the finished runs needed is multiplied by this, and `added` is added to everything. */
  scale: number;
  added: number;
  /** Further floors, to which the scale does not apply. */
  floors: Point[];
  noise: number;
}

function estimate(need: Need, terms: Terms, inputBytes: number | undefined, largestBytes: number): Estimate {
  const { scale, added, noise } = terms;
  const scaled = (envelope: Envelope): Point[] => envelope.points().map(([x, y]) => [x, y * scale]);
  const floors = [...need.floors.points(), ...terms.floors];
  // The curve covers a run whose input is not known as if that had been the smallest.
  const trendIn = (envelope: Envelope, leastShare: number): Trend =>
    trendOf(
      scaled(envelope).filter(([x]) => x >= 0),
      [...floors, ...scaled(need.finished)],
      noise * scale,
      leastShare,
    );
  const [steep, slow] = [trendIn(need.finished, LEAST_RISE), trendIn(need.unrounded, LEAST_UNROUNDED_RISE)];
  const trend = steep.kind !== "follows" && slow.kind === "follows" ? slow : steep;
  const curve = trend.kind === "follows" ? { ...trend.curve, base: trend.curve.base + added } : null;
  const floor = Math.max(0, ...floors.map(([, y]) => y));
  const constant = Math.max(need.finished.highest * scale, floor);
  const result = { trend: trend.kind, curve, floor: floor + added, isFloor: floor > need.finished.highest * scale };
  if (inputBytes === undefined) return { ...result, amount: constant + added };
  if (curve) {
    const amount = needAt(curve, inputBytes);
    return { ...result, amount: inputBytes <= largestBytes ? Math.min(amount, constant + added) : amount };
  }
  const growth = trend.kind === "unknown" && largestBytes > 0 ? Math.max(inputBytes / largestBytes, 1) : 1;
  return { ...result, amount: constant * growth + added };
}

/** What the runs had can be all that a node or a queue allows. So if it is at least `least`, they are told no more. */
function withinAsked(amount: number, least: number, asked: Histogram): number {
  const most = asked.range()?.highest ?? 0;
  return least <= most ? Math.min(amount, most) : amount;
}

/** A run that fails its first try is taken to do so at its very end. */
function firstTryOf({ requestBytes, counts, engineBytes }: Group, fullBytes: number): Advice["firstTry"] {
  const total = counts.finished + counts["out-of-memory"];
  if (total < 10) return null;
  const buckets = requestBytes.ascending();
  const seconds = buckets.reduce((sum, { weight }) => sum + weight, 0);
  let best: Advice["firstTry"] = null;
  let [leastCost, fitted, fittedSeconds] = [0.75 * fullBytes * seconds, 0, 0];
  for (const { highest, count, weight } of buckets) {
    [fitted, fittedSeconds] = [fitted + count, fittedSeconds + weight];
    const memoryBytes = roundUp(highest + engineBytes);
    const cost = memoryBytes * seconds + fullBytes * (seconds - fittedSeconds);
    const retriedShare = (total - fitted) / total;
    if (retriedShare > 0 && retriedShare <= 0.2 && cost < leastCost)
      [leastCost, best] = [cost, { memoryBytes, retriedShare }];
  }
  return best;
}

/** Gives the sum over the runs of what each asked for beyond `amount`, times its seconds. */
function reservedBeyond(asked: Histogram, amount: number): number | null {
  return asked.count === 0
    ? null
    : asked.ascending().reduce((sum, each) => sum + (each.highest - amount) * each.weight, 0);
}

function savingsOf({ asked, example }: Group, memoryBytes: number, cpus: number): Advice["savings"] {
  const [saved, reserved] = [reservedBeyond(asked.memoryBytes, memoryBytes), reservedBeyond(asked.memoryBytes, 0)];
  const { job, command } = example;
  // A job that is given more CPUs than it asks for will be given them again, and the agent's memory by the CPU is for as many.
  const keepsCpus = job?.askedCpus !== undefined || (!command && job?.asked?.isPerCpu);
  return {
    memoryByteSeconds: saved,
    memoryShare: saved !== null && reserved ? saved / reserved : null,
    cpuSeconds: keepsCpus ? null : reservedBeyond(asked.cpus, cpus),
  };
}

function aboutInput(memory: Estimate, time: Estimate, inputBytes: number | undefined, largestBytes: number): string[] {
  const sentences: string[] = [];
  if (memory.curve || time.curve) {
    const what =
      memory.curve && time.curve ? "Memory and time follow" : memory.curve ? "Memory follows" : "Time follows";
    const scope = inputBytes === undefined ? `, and the request is for up to ${formatBytes(largestBytes)}` : "";
    sentences.push(`${what} the input's size${scope}.`);
  }
  if (inputBytes === undefined) return sentences;
  if (largestBytes === 0) return ["No run that finished has the size of its input. Give run --input."];
  if (memory.trend === "constant") sentences.push("Memory does not follow the input's size.");
  if (inputBytes <= largestBytes) return sentences;
  sentences.push(`${formatBytes(inputBytes)} is beyond the largest input that was seen, ${formatBytes(largestBytes)}.`);
  const unknown = [memory.trend === "unknown" && "memory", time.trend === "unknown" && "time"].filter(Boolean);
  if (unknown.length > 0)
    sentences.push(
      `The runs do not show what happens to ${unknown.join(" and ")}, so the request grows in proportion.`,
    );
  return sentences;
}

function growthFor({ wantedCpus, cpus }: Group): number {
  return growthOf(wantedCpus.range()?.median ?? null, cpus.range()?.highest ?? null);
}

function aboutRuns(group: Group, hasUnlikeRuns: boolean, memoryBytes: number): string[] {
  const { counts, engineBytes, othersBytes } = group;
  const isAsAsked = memoryBytes === group.asked.memoryBytes.range()?.highest;
  const extra = isAsAsked ? 0 : widening(group.requestBytes);
  return [
    counts.finished === 0 && "No run finished.",
    extra >= 0.1 &&
      `With ${countOf(counts.finished, "finished run")}, the memory is ${formatPercent(extra)} more than any one called for.`,
    counts["out-of-memory"] > 0 &&
      `${countOf(counts["out-of-memory"], "run")} ran out of memory, and the request is at least twice what proved too little.`,
    counts["timed-out"] > 0 &&
      `${countOf(counts["timed-out"], "run")} ran out of time, and the request is at least twice that time.`,
    hasUnlikeRuns &&
      counts.finished > 0 &&
      "A run that did not finish went beyond all that did, so the request is no less than it had.",
    growthFor(group) > 1 &&
      "In most runs threads queued for the CPUs, so the request has more, and memory in proportion.",
    engineBytes > 16 * MiB &&
      `The request has ${formatBytes(engineBytes)} for the workflow engine's own processes in each job.`,
    othersBytes > 16 * MiB &&
      `The request is for this command alone. Its job held up to ${formatBytes(othersBytes)} beside it.`,
    ...(group.leading?.reasons ?? []),
  ].filter((sentence) => sentence !== false);
}

/** With `inputBytes`, the request is for an input of that size, and otherwise for any like those that were seen. */
export function adviseOn(group: Group, inputBytes?: number): Advice {
  const { counts, asked, engineBytes } = group;
  const unlike = unlikeRuns(group);
  const floorsOf = (floor: (run: Run) => number): Point[] => unlike.map((run) => [run.inputBytes ?? -1, floor(run)]);
  const largestBytes = group.inputBytes.range()?.highest ?? 0;
  const memoryTerms = {
    scale: (1 + widening(group.requestBytes)) * growthFor(group),
    added: engineBytes,
    floors: floorsOf((run) => Math.max(run.requestBytes, run.asked.memoryBytes ?? 0) - engineBytes),
    // This is the step to which a small request is rounded.
    noise: 8 * MiB,
  };
  const timeTerms = {
    scale: (1 + TIME_MARGIN) * (1 + widening(group.seconds)),
    added: SPARE_SECONDS,
    floors: floorsOf((run) => Math.max(2 * run.secondsOnCpus, (run.asked.timeSeconds ?? 0) - SPARE_SECONDS)),
    noise: 0.2,
  };
  const memory = estimate(group.memory, memoryTerms, inputBytes, largestBytes);
  const time = estimate(group.time, timeTerms, inputBytes, largestBytes);
  const isBeyondSeen = (inputBytes ?? 0) > largestBytes;
  const leastOf = ({ amount, floor }: Estimate, own: number): number =>
    isBeyondSeen ? amount : Math.min(amount, Math.max(floor, own));
  const ownBytes = group.memory.finished.highest * growthFor(group) + engineBytes;
  const memoryBytes = withinAsked(roundUp(memory.amount), leastOf(memory, ownBytes), asked.memoryBytes);
  const timeSeconds = withinAsked(roundUpTime(time.amount), leastOf(time, group.ownTimeSeconds), asked.timeSeconds);
  const median = (values: Histogram): number | null => values.range()?.median ?? null;
  const cpus = Math.max(
    group.cpus.range()?.highest ?? 1,
    median(group.wantedCpus) ?? 1,
    ...unlike.map((run) => run.cpus),
  );
  const forInput = inputBytes === undefined ? null : { bytes: inputBytes, beyondSeen: isBeyondSeen };
  const isTimeUnknown =
    group.keepsUnknownTime || unlike.some((run) => run.outcome !== "timed-out" && run.asked.timeSeconds === null);
  const isInDoubt = unlike.length > 0 || memory.isFloor || time.isFloor || Boolean(group.leading?.guess);
  return {
    label: group.label,
    runs: Object.values(counts).reduce((sum, count) => sum + count),
    finished: counts.finished,
    outOfMemory: counts["out-of-memory"],
    timedOut: counts["timed-out"],
    cutShort: counts["cut-short"],
    neededBytes: group.neededBytes.range(),
    wallSeconds: group.seconds.range(),
    inputBytes: group.inputBytes.range(),
    asked: { memoryBytes: median(asked.memoryBytes), cpus: median(asked.cpus), timeSeconds: median(asked.timeSeconds) },
    request: {
      memoryBytes,
      cpus,
      timeSeconds: isTimeUnknown ? null : timeSeconds,
      ...group.gpus,
      guess: isInDoubt || Boolean(forInput?.beyondSeen),
      reasons: [
        ...aboutRuns(group, unlike.length > 0, memoryBytes),
        ...aboutInput(memory, time, inputBytes, largestBytes),
      ],
    },
    engineBytes,
    // The runs were of other inputs, so a request for one size cannot be held against them.
    savings: forInput
      ? { memoryByteSeconds: null, memoryShare: null, cpuSeconds: null }
      : savingsOf(group, memoryBytes, cpus),
    firstTry: forInput ? null : firstTryOf(group, memoryBytes),
    byInput: { memoryBytes: memory.curve, timeSeconds: time.curve },
    forInput,
  };
}
