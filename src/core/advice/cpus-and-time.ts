// The CPUs and the time to ask for.
import { countOf, formatBytes, formatSeconds, MiB } from "../../base/units.js";
import { cpuSeconds, runningSeconds } from "../sampling/span.js";
import type { Request } from "../sampling/summary.js";
import { ranOutOfTime } from "./doubts.js";
import {
  bytesGiven,
  type Evidence,
  hasEndedWell,
  isOneTask,
  mayHaveUnseenSignal,
  secondsBefore,
  sizingOf,
} from "./evidence.js";
import { cpusOfSteps } from "./steps.js";

/** Fewer CPUs may lengthen the job by this share. native/core/proc/busy_cpus.hpp allows the same. */
export const TOLERATED_DELAY = 0.1;
/** Nodes differ in speed, file servers have bad days, and a job that meets its time limit loses its work. */
export const TIME_MARGIN = 0.5;
/** A scheduler counts the start of the job's script too. */
const LEAST_TIME_MARGIN_SECONDS = 60;
/** A job that had this much to spare is told no more time than it had, which can be all that its queue allows. */
const SUFFICIENT_TIME_MARGIN = 0.2;
/** Slurm can send the signal that warns of a time limit so much earlier than it was asked to. */
const EARLY_SIGNAL_SECONDS = 60;
/** A busy file server gives a job about this much. */
const COLD_BYTES_PER_SECOND = 100 * MiB;
/** What a job would do with far more CPUs than it had is anyone's guess. */
const MOST_GROWTH = 4;

/** Rounds up to a time that a person would type. */
export function roundUpTime(seconds: number): number {
  const minutes = seconds < 1200 ? 1 : seconds < 7200 ? 5 : seconds < 36_000 ? 15 : 60;
  return Math.ceil(seconds / (60 * minutes)) * 60 * minutes;
}

/** Threads that queue while some of the job's CPUs are idle are held up by other jobs, and more CPUs would not help. */
function cpusThatWereWanted(evidence: Evidence, given: number): number {
  const fullSeconds = evidence.parallelism.secondsAbove(0.85 * given);
  const queuedSeconds = evidence.signs.queuedSeconds ?? 0;
  if (!evidence.job || fullSeconds < Math.max(runningSeconds(evidence) / 2, 1)) return given;
  const queued = queuedSeconds / fullSeconds;
  // A request for more CPUs than a node has would be refused.
  const wanted = Math.min(given + Math.round(queued), MOST_GROWTH * given, evidence.signs.hostCpus ?? given);
  return queued >= given / 4 ? wanted : given;
}

function fewestCpus(evidence: Evidence, given: number): number {
  const { parallelism } = evidence;
  const used = cpuSeconds(evidence);
  // The last moments of a run are in no stretch.
  if (used === null || parallelism.cpuSeconds < 0.8 * used - 0.1 * given) return given;
  const toleratedSeconds = TOLERATED_DELAY * runningSeconds(evidence);
  // Bursts that are shorter than a stretch show only in the looks.
  let cpus = Math.min(evidence.signs.estimatedCpus ?? 1, given);
  while (cpus < given && parallelism.delayOn(cpus) > toleratedSeconds) cpus++;
  return cpus;
}

export function withTimeMargin(seconds: number, leastMarginSeconds = 0): number {
  return roundUpTime(seconds + Math.max(TIME_MARGIN * seconds, LEAST_TIME_MARGIN_SECONDS, leastMarginSeconds));
}

/**
 * Gives the traffic with disks that the cache spared the job. What it found there will be on the disk of another node,
 * and with less memory it must wait for its writes. The two can overlap.
 */
function sparedBytes({ memory, signs, io }: Evidence): number {
  const warmBytes = Math.max(memory.peakWorkingFileBytes ?? 0, signs.readOnceBytes ?? 0) - (io.readBytes ?? 0);
  const cacheBytes = (memory.peakChargedBytes ?? Infinity) - memory.peakNeededBytes;
  return Math.max(warmBytes, Math.min(signs.dirtiedBytes ?? 0, cacheBytes));
}

/** What a script, or a signal ahead of the limit, would make of a shorter time is unknown. */
function whyTimeIsKept(evidence: Evidence): string | null {
  const { timeVariable } = sizingOf(evidence);
  if (timeVariable) return `The job's script uses ${timeVariable}, so it keeps its time.`;
  return mayHaveUnseenSignal(evidence)
    ? "Slurm did not show whether the job was submitted with a --signal, so it keeps its time."
    : null;
}

/** What the job's script did before the command will have to be done next time too. */
function timeFor(evidence: Evidence, delaySeconds: number): Pick<Request, "timeSeconds" | "reasons"> {
  const [before, own] = [secondsBefore(evidence), runningSeconds(evidence) + delaySeconds];
  const coldSeconds = sparedBytes(evidence) / COLD_BYTES_PER_SECOND;
  const { signalSeconds, timeLimitSeconds, leastTimeSeconds = 0 } = evidence.job ?? {};
  const warning = signalSeconds === undefined ? 0 : signalSeconds + EARLY_SIGNAL_SECONDS;
  const ample = withTimeMargin(before + own, coldSeconds);
  const sufficient = (1 + SUFFICIENT_TIME_MARGIN) * (before + own) + coldSeconds + warning + LEAST_TIME_MARGIN_SECONDS;
  const limit = timeLimitSeconds ?? Infinity;
  const forRun = Math.min(roundUpTime(ample + warning), sufficient <= limit ? limit : Infinity);
  const kept = whyTimeIsKept(evidence);
  // Slurm counts whole minutes, and refuses a time that is less than the job's --time-min. If a limit that is to be kept
  // is not known, the line has no time.
  const timeSeconds = Math.max(forRun, evidence.task ? 0 : 60 * Math.ceil(leastTimeSeconds / 60), kept ? limit : 0);
  const reasons = [
    before > 0 &&
      `The time covers the ${formatSeconds(before)} that the job ran before this command, which alone calls for ${formatSeconds(withTimeMargin(own, coldSeconds))}.`,
    warning > 0 &&
      `The time allows for the signal that the job asks for ${formatSeconds(signalSeconds ?? 0)} before its limit.`,
    timeSeconds > forRun &&
      `${kept ?? "The time is the job's --time-min."} Without that, ${formatSeconds(forRun)} would do.`,
    Math.min(ample, timeSeconds) > withTimeMargin(before + own) &&
      `The file cache spared the job up to ${formatBytes(sparedBytes(evidence))} of disk traffic. The time has room for it.`,
  ];
  return {
    timeSeconds: timeSeconds === Infinity ? null : timeSeconds,
    reasons: reasons.filter((reason) => reason !== false),
  };
}

/** Gives the factor by which a request's memory is raised for CPUs beyond those that the job had. */
export function growthOf(cpus: number | null, had: number | null): number {
  return cpus && had ? Math.max(cpus / had, 1) : 1;
}

/**
 * A job that starts a worker for each CPU needs memory in proportion, and nothing shows whether it is of that kind.
 * A node need not have more than the job was given, so the CPUs grow only as far as that would do.
 */
function moreCpus(evidence: Evidence, given: number, tasks: number, memoryBytes: number): [number, string] | null {
  const forTasks = (cpus: number): number => Math.floor(cpus / tasks) * tasks;
  const wanted = forTasks(cpusThatWereWanted(evidence, given));
  if (wanted <= given) return null;
  const affordable = forTasks((given * (bytesGiven(evidence) || Infinity)) / memoryBytes);
  const cpus = Math.max(Math.min(wanted, affordable), given);
  const result = cpus > given ? "so the request has more, and memory in proportion" : "and more may need more memory";
  return [
    cpus,
    `Threads queued for the job's ${countOf(given, "CPU")}, ${result}. If their number does not follow the CPUs, ${wanted} CPUs and ${formatBytes(memoryBytes)} would do.`,
  ];
}

/** Gives the CPUs from which the job's script would work out `fewest`. */
function cpusForScript(evidence: Evidence, tasks: number, fewest: number): number {
  const { spareCpus = 0, cpuDivisor = 1 } = sizingOf(evidence);
  return (fewest + spareCpus * tasks) * cpuDivisor;
}

/** Gives the CPUs that a job must keep although it does not keep them busy, if they are more than `fewest`. */
function keptCpus(evidence: Evidence, given: number, tasks: number, fewest: number): [number, string] | null {
  const forSteps = Math.ceil(cpusOfSteps(evidence) / tasks) * tasks;
  const cpus = Math.min(Math.max(forSteps, cpusForScript(evidence, tasks, fewest)), given);
  // Many programs leave one CPU to the parent of their workers.
  const workers = evidence.signs.estimatedWorkers ?? 0;
  const followsCpus = workers === given || (workers === given - 1 && workers > 1);
  if (evidence.job && followsCpus && cpus < given) {
    return [
      given,
      `The job ran a worker for each CPU${workers < given ? " but one" : ""}, and fewer would take longer. If their number is fixed, ${countOf(cpus, "CPU")} would do.`,
    ];
  }
  if (cpus <= fewest) return null;
  const reason =
    forSteps >= cpus
      ? "The request covers the CPUs that srun is told to give the job's steps."
      : "The job's script works out a smaller number from its CPUs, and the request allows for that.";
  return [cpus, `${reason} Without that, ${countOf(fewest, "CPU")} would do.`];
}

/** `memoryBytes` is the request that would hold on the CPUs that the job had. */
export function suggestCpusAndTime(
  evidence: Evidence,
  isGuess: boolean,
  memoryBytes: number,
): Pick<Request, "cpus" | "timeSeconds" | "reasons"> {
  const { cpus: given, job } = evidence;
  if (isGuess && !hasEndedWell(evidence)) {
    const limit = job?.timeLimitSeconds ?? null;
    const timeSeconds = ranOutOfTime(evidence) ? roundUpTime(2 * Math.max(limit ?? 0, evidence.wallSeconds)) : limit;
    return { cpus: given, timeSeconds, reasons: [] };
  }

  if (given === null) return { cpus: null, ...timeFor(evidence, 0) };
  // Each task of the job gets the same number.
  const tasks = isOneTask(evidence) ? 1 : (job?.tasksOnNode ?? 1);
  if (tasks > given) return { cpus: given, ...timeFor(evidence, 0) };
  const busy = fewestCpus(evidence, given);
  // Two threads that come to share a core each take over half as long again.
  const threads = busy > 1 ? (job?.threadsPerCore ?? 1) : 1;
  const fewest = Math.ceil(Math.min(busy * threads, given) / tasks) * tasks;
  const [cpus, ...forCpus] = moreCpus(evidence, given, tasks, memoryBytes) ??
    keptCpus(evidence, given, tasks, fewest) ?? [fewest];
  const { timeSeconds, reasons } = timeFor(
    evidence,
    evidence.parallelism.delayOn(cpus < given ? cpus / threads : cpus),
  );
  return { cpus, timeSeconds, reasons: [...forCpus, ...reasons] };
}
