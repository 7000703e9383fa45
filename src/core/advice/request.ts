// The memory to ask for next time. A job that is resubmitted at it must finish, at about the same speed.
import { formatBytes, GiB, MiB } from "../../base/units.js";
import { isAtLimit } from "../sampling/shortage.js";
import type { Request } from "../sampling/summary.js";
import { demandOfAddresses } from "./addresses.js";
import { growthOf, suggestCpusAndTime } from "./cpus-and-time.js";
import { doubtsAbout } from "./doubts.js";
import {
  bytesGiven,
  type Demand,
  type Evidence,
  hasEndedWell,
  hasNeighbours,
  isOneTask,
  sharersOfLimit,
  usedBytes,
} from "./evidence.js";
import { suggestGpus } from "./gpus.js";
import { demandOfRuntimes } from "./runtimes.js";
import { demandOfSteps } from "./steps.js";

// The margin is for what varies between runs, and for the job's own executables.
export const MARGIN = 0.2;
const LEAST_MARGIN_BYTES = 16 * MiB;
/** With less room than this, a job that streams files has its read-ahead dropped before it is used. */
const STREAMING_MARGIN_BYTES = 64 * MiB;
/** Files vary less between runs than a heap does, and a little too little room for them is not fatal. */
const WORKING_FILES_MARGIN = 0.1;

/** A scheduler keeps some of a node's memory from jobs. */
const OFFERED_SHARE = 0.9;

/** Rounds up to a figure that a person would type, at most about 6% higher. */
export function roundUp(bytes: number): number {
  const step = Math.min(Math.max(2 ** Math.floor(Math.log2(bytes) - 4), 8 * MiB), 4 * GiB);
  return Math.ceil(bytes / step) * step;
}

function marginFor(bytes: number): number {
  return Math.max(bytes * MARGIN, LEAST_MARGIN_BYTES);
}

/** Gives the request for a job that needs this much and nothing more. */
export function withMargin(bytes: number): number {
  return roundUp(bytes + marginFor(bytes));
}

/**
 * Where no I/O is counted, the file cache shows it: there is much of it, or it has filled the limit. On a warm node
 * only the calls do.
 */
function streamsFiles(evidence: Evidence): boolean {
  const { io, memory, signs } = evidence;
  const cacheBytes = (memory.peakChargedBytes ?? 0) - usedBytes(evidence);
  return (
    Math.max(io.readBytes ?? 0, io.writeBytes ?? 0, signs.readInCallsBytes ?? 0, cacheBytes) >=
      2 * STREAMING_MARGIN_BYTES ||
    (isAtLimit(evidence) && cacheBytes >= STREAMING_MARGIN_BYTES / 2)
  );
}

/** Gives the room that files call for beyond the margin. */
function roomForFiles(evidence: Evidence, marginBytes: number): number {
  // Half of the margin is there for the executables, which are working files too.
  const spareBytes = marginFor(usedBytes(evidence)) / 2;
  const workingBytes = evidence.memory.peakWorkingFileBytes ?? 0;
  return Math.max(
    workingBytes > spareBytes ? workingBytes * (1 + WORKING_FILES_MARGIN) - spareBytes : 0,
    streamsFiles(evidence) ? STREAMING_MARGIN_BYTES - marginBytes : 0,
  );
}

/**
 * The kernel keeps each process's peak, and that has the mapped files that another job read first. Gives what it has
 * beyond `knownBytes` and the working files, or 0 if the margin has room for that.
 */
function unsampledResidentBytes({ signs, memory }: Evidence, knownBytes: number): number {
  const { largestResidentBytes = 0, lazyBytes = 0 } = signs;
  const seenBytes = knownBytes - memory.overheadBytes + (memory.peakWorkingFileBytes ?? 0) + lazyBytes;
  const bytes = largestResidentBytes - seenBytes;
  return bytes > marginFor(knownBytes) / 2 ? bytes : 0;
}

/** How many workers are at their peaks together is a matter of chance. One more stands in for half of the margin. */
function roomForWorkers({ signs, memory }: Evidence): number {
  // The kernel's peak of a worker has the files that it had mapped too, but no heap was more than the whole job's.
  const bytes = Math.min(signs.withOneMorePeakBytes ?? 0, 2 * memory.peakNeededBytes) + memory.overheadBytes;
  return bytes + marginFor(bytes) / 2;
}

function highestDemand(evidence: Evidence, measuredBytes: number): Demand | undefined {
  // Nothing tells which step used the files.
  const forStep = (bytes: number): number => bytes + marginFor(bytes) + roomForFiles(evidence, marginFor(bytes));
  const ofPrograms = [...demandOfRuntimes(evidence, measuredBytes, MARGIN), ...demandOfAddresses(evidence, MARGIN)];
  // Those hold whatever the script asks for, so the figure that would do without it has to cover them.
  const withPrograms = Math.max(measuredBytes, ...ofPrograms.map(({ limitBytes }) => roundUp(limitBytes)));
  const demands = [...ofPrograms, ...demandOfSteps(evidence, withPrograms, forStep)];
  return demands.toSorted((a, b) => b.limitBytes - a.limitBytes)[0];
}

/**
 * What a job had can be all that a node offers, and a scheduler refuses more. So rounding does not pass that, and a margin
 * does so only as far as the node is likely to allow, unless the job or the `floor` of a doubt calls for a larger node.
 */
function fitted(evidence: Evidence, bytes: number, floor: number): number {
  const given = Math.ceil(bytesGiven(evidence) / MiB) * MiB;
  const wanted = Math.max(bytes, floor);
  if (wanted <= given) return Math.min(roundUp(wanted), given);
  const hostBytes = (evidence.signs.hostBytes ?? Infinity) / sharersOfLimit(evidence);
  const offered = Math.max(given, Math.floor((OFFERED_SHARE * hostBytes) / MiB) * MiB);
  const fitsNode = given > 0 && floor <= given && usedBytes(evidence) <= offered;
  return Math.min(roundUp(wanted), fitsNode ? offered : Infinity);
}

/** Only a job's own cgroup holds the steps that srun starts. Anything else sees just the client. */
function ranElsewhere({ signs, source }: Evidence): boolean {
  return Boolean(signs.remoteLaunchers) && source.scope !== "job";
}

function noRequest({ job }: Evidence): Request {
  const reason =
    job && job.scheduler !== "slurm"
      ? "These figures lack the tasks that the scheduler started for the command. Only a cgroup of the job would hold those."
      : 'These figures lack the tasks that srun started. To measure those, run this under sbatch or salloc, or put srun first: "srun jobgauge run -- ...".';
  const nothing = { memoryBytes: null, leastMemoryBytes: null, cpus: null, timeSeconds: null };
  return { ...nothing, gpus: null, gpuMemoryBytes: null, marginBytes: 0, guess: true, reasons: [reason] };
}

/** Gives a task's part of the tmpfs files that its step found. */
function stagedShare(evidence: Evidence): number {
  return isOneTask(evidence) ? (evidence.job?.stagedBytes ?? 0) / (evidence.job?.tasksOnNode ?? 1) : 0;
}

function aboutRestOfJob(evidence: Evidence, memoryBytes: number): string[] {
  const { job, memory } = evidence;
  const tasks = sharersOfLimit(evidence);
  const othersBytes = memory.peakOthersBytes ?? 0;
  const forScript = job?.memoryVariable ? bytesGiven(evidence) : 0;
  const withOthers = Math.max(roundUp(memoryBytes + othersBytes + marginFor(othersBytes)), forScript);
  // What came before a workflow's task may have been other tasks.
  const earlierBytes = evidence.task ? 0 : (job?.earlierBytes ?? 0);
  return [
    hasNeighbours(evidence) &&
      `The request is for this command alone. The job held up to ${formatBytes(othersBytes)} beside it, and both call for ${formatBytes(withOthers)}.`,
    earlierBytes > tasks * memoryBytes &&
      `The request is for this command alone. The job held ${formatBytes(earlierBytes)} before it, which calls for ${formatBytes(withMargin(earlierBytes))}.`,
    tasks > 1 &&
      `The request is for ${tasks} tasks on a node, of which none needs more than this one. Other figures are for one task.`,
    stagedShare(evidence) > 0 &&
      `The request covers the ${formatBytes(job?.stagedBytes ?? 0)} of tmpfs files that the job held before this step.`,
    job?.heterogeneous !== undefined &&
      `The figures and the request are for part ${job.heterogeneous.offset} of this heterogeneous job alone.`,
  ].filter((sentence) => sentence !== false);
}

export function suggestRequest(evidence: Evidence): Request {
  if (ranElsewhere(evidence)) return noRequest(evidence);
  const used = usedBytes(evidence);
  const doubts = doubtsAbout(evidence, marginFor(used));
  const guess = doubts.length > 0;
  const reasons = doubts.map(({ reason }) => reason);

  // A little that the job holds beside the command, such as its script's shell, will be there next time too.
  const othersBytes = hasNeighbours(evidence) ? 0 : (evidence.memory.peakOthersBytes ?? 0);
  const known = Math.max(used + othersBytes, ...doubts.map(({ neededBytes = 0 }) => neededBytes));
  const unseenBytes = unsampledResidentBytes(evidence, known);
  const needed = known + unseenBytes + stagedShare(evidence);
  if (unseenBytes > 0) {
    reasons.push(
      `For a moment one process had ${formatBytes(unseenBytes)} more than any sample shows, as of a mapped file. The request covers it.`,
    );
  }
  const forWorkers = roomForWorkers(evidence) + stagedShare(evidence);
  const ample = Math.max(needed + marginFor(needed), forWorkers);
  if (roundUp(forWorkers) > withMargin(needed))
    reasons.push(
      "The job's workers peak at different moments. The request has room for one more of their peaks to coincide.",
    );
  const floor = Math.max(0, ...doubts.map(({ atLeastBytes = 0 }) => atLeastBytes));
  const wanted = ample + roomForFiles(evidence, ample - used);
  const withFiles = fitted(evidence, wanted, floor);
  const demand = highestDemand(evidence, withFiles);
  const demandedBytes = demand?.limitBytes ?? 0;
  const memoryBytes = demandedBytes > withFiles ? fitted(evidence, demandedBytes, floor) : withFiles;
  const leastBytes = Math.max(ample, highestDemand(evidence, ample)?.limitBytes ?? 0);
  const leastMemoryBytes = guess ? null : fitted(evidence, leastBytes, 0);

  const { peakWorkingFileBytes } = evidence.memory;
  if (demand && memoryBytes > withFiles) {
    reasons.push(demand.explain(roundUp));
  } else if (memoryBytes < wanted) {
    reasons.push(`The node has little more memory. On a larger one, ${formatBytes(roundUp(wanted))} would be safer.`);
  } else if ((peakWorkingFileBytes ?? 0) >= Math.max(marginFor(used), STREAMING_MARGIN_BYTES)) {
    const survives =
      leastMemoryBytes === null ? "" : ` It would survive in ${formatBytes(leastMemoryBytes)}, but crawl.`;
    const files = formatBytes(peakWorkingFileBytes ?? 0);
    reasons.push(`The request has room for ${files} of files that the job keeps using.${survives}`);
  }
  reasons.push(...aboutRestOfJob(evidence, memoryBytes));
  const { cpus, timeSeconds, reasons: forCpus } = suggestCpusAndTime(evidence, guess, memoryBytes);
  const onThoseCpus = (bytes: number): number => Math.ceil((bytes * growthOf(cpus, evidence.cpus)) / MiB) * MiB;
  const { reasons: forGpus, ...ofGpus } = suggestGpus(evidence, hasEndedWell(evidence));
  reasons.push(...forCpus, ...forGpus);
  return {
    memoryBytes: onThoseCpus(memoryBytes),
    leastMemoryBytes: leastMemoryBytes && onThoseCpus(leastMemoryBytes),
    cpus,
    timeSeconds,
    ...ofGpus,
    marginBytes: onThoseCpus(memoryBytes) - used,
    guess,
    ...(guess && { peakInDoubt: doubts.some(({ isPeakSound }) => !isPeakSound) }),
    reasons,
  };
}
