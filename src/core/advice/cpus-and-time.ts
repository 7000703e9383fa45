// The CPUs and the time to ask for.
import { countOf } from "../../base/units.js";
import { cpuSeconds, runningSeconds } from "../sampling/span.js";
import type { Request } from "../sampling/summary.js";
import { ranOutOfTime } from "./doubts.js";
import { type Evidence, hasEndedWell } from "./evidence.js";

/** Fewer CPUs may lengthen the job by this share. */
export const TOLERATED_DELAY = 0.1;
/** Nodes differ in speed, file servers have bad days, and a job that meets its time limit loses its work. */
export const TIME_MARGIN = 0.5;
/** A scheduler counts the start of the job's script too. */
const LEAST_TIME_MARGIN_SECONDS = 60;
/** What a job would do with far more CPUs than it had is anyone's guess. */
const MOST_GROWTH = 4;

/** Rounds up to a time that a person would type. */
export function roundUpTime(seconds: number): number {
  const minutes = seconds < 1200 ? 1 : seconds < 7200 ? 5 : seconds < 36_000 ? 15 : 60;
  return Math.ceil(seconds / (60 * minutes)) * 60 * minutes;
}

/** Threads that queue while some of the job's CPUs are idle are held up by other jobs, and more CPUs would not help. */
function cpusThatWereWanted(evidence: Evidence, given: number): number | null {
  const fullSeconds = evidence.parallelism.secondsAbove(0.85 * given);
  const queuedSeconds = evidence.signs.queuedSeconds ?? 0;
  if (!evidence.job || fullSeconds < Math.max(runningSeconds(evidence) / 2, 1)) return null;
  const queued = queuedSeconds / fullSeconds;
  // A request for more CPUs than a node has would be refused.
  const wanted = Math.min(given + Math.round(queued), MOST_GROWTH * given, evidence.signs.hostCpus ?? given);
  return queued >= given / 4 && wanted > given ? wanted : null;
}

function fewestCpus(evidence: Evidence, given: number): number {
  const { parallelism } = evidence;
  const used = cpuSeconds(evidence);
  // The last moments of a run are in no stretch.
  if (used === null || parallelism.cpuSeconds < 0.8 * used - 0.1 * given) return given;
  const toleratedSeconds = TOLERATED_DELAY * runningSeconds(evidence);
  let cpus = 1;
  while (cpus < given && parallelism.delayOn(cpus) > toleratedSeconds) cpus++;
  return cpus;
}

export function suggestCpusAndTime(
  evidence: Evidence,
  isGuess: boolean,
): Pick<Request, "cpus" | "timeSeconds" | "reasons"> {
  const { cpus: given, job } = evidence;
  if (isGuess && !hasEndedWell(evidence)) {
    const limit = job?.timeLimitSeconds ?? null;
    const timeSeconds = ranOutOfTime(evidence) ? roundUpTime(2 * Math.max(limit ?? 0, evidence.wallSeconds)) : limit;
    return { cpus: given, timeSeconds, reasons: [] };
  }

  const timeFor = (seconds: number): number =>
    roundUpTime(seconds + Math.max(TIME_MARGIN * seconds, LEAST_TIME_MARGIN_SECONDS));
  const seconds = runningSeconds(evidence);
  if (given === null) return { cpus: null, timeSeconds: timeFor(seconds), reasons: [] };
  const wanted = cpusThatWereWanted(evidence, given);
  // Each task of the job gets the same number.
  const tasks = evidence.source.scope === "task" ? 1 : (job?.tasksOnNode ?? 1);
  const perTask = wanted ? Math.floor(wanted / tasks) : Math.ceil(fewestCpus(evidence, given) / tasks);
  const cpus = Math.max(perTask, 1) * tasks;
  const reason = `Threads queued for the job's ${countOf(given, "CPU")}, so the request has more. A program that starts a thread for each CPU may then need more memory too.`;
  return {
    cpus,
    timeSeconds: timeFor(seconds + evidence.parallelism.delayOn(cpus)),
    reasons: wanted && cpus > given ? [reason] : [],
  };
}
