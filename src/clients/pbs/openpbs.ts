// OpenPBS. It will not change the memory of a job that has started, so a larger request takes a restart:
// qhold, qrerun, wait until the job is back in the queue, qalter, qrls. Without the hold it would start again at once.
import { setTimeout as pause } from "node:timers/promises";
import pLimit from "p-limit";
import { hasCode, JobgaugeError, messageOf } from "../../base/errors.js";
import { formatSeconds } from "../../base/units.js";
import { outputOf, type Runner } from "./commands.js";
import { describeOpenPbsJobs } from "./details.js";
import { isOnNodes, oneJob } from "./job.js";
import { readMaxima } from "./maxima.js";
import { parseOpenPbsJobs, parseOpenPbsNodes } from "./openpbs-listings.js";
import { quotedForQalter, raisedSelect } from "./select.js";
import type { Listing, PbsJob, Restart, Server } from "./server.js";
import { OPENPBS_WORD_BYTES, type Sizes } from "./size.js";

const MAX_SECOND_LOOKS = 16;

/** The array that a subjob belongs to, or null for another job. */
function arrayOf({ id }: PbsJob): string | null {
  return /\[\d+\]/.test(id) ? id.replace(/\[\d+\]/, "[]") : null;
}

function readJob(run: Runner, id: string): Promise<PbsJob> {
  return oneJob(id, async () => parseOpenPbsJobs(await outputOf(run, "qstat", "-f", "-F", "json", id)));
}

/**
 * Lists all jobs. The name of one job's variable can be printed so that it reads as another job, so a job that is
 * listed twice is asked for again, alone.
 */
async function listJobs(run: Runner): Promise<Listing> {
  const { jobs, odd } = parseOpenPbsJobs(await outputOf(run, "qstat", "-f", "-t", "-F", "json"));
  const seen = new Set<string | null>();
  const twice = new Set<string | null>();
  for (const { id } of [...jobs, ...odd]) (seen.has(id) ? twice : seen).add(id);
  twice.delete(null);
  const listing = { jobs: jobs.filter(({ id }) => !twice.has(id)), odd: odd.filter(({ id }) => !twice.has(id)) };
  for (const [index, id] of [...twice].entries()) {
    const job = id !== null && index < MAX_SECOND_LOOKS ? await readJob(run, id).catch(() => null) : null;
    if (job) listing.jobs.push(job);
    else listing.odd.push({ id, maybeSuspended: true, problem: "it is listed twice" });
  }
  return listing;
}

/**
 * Requeues a job. A suspended job needs -W force, which would also restart one that may not be rerun, so the job is
 * read again first.
 */
async function rerun(run: Runner, before: PbsJob): Promise<void> {
  const job = await readJob(run, before.id);
  if (!job.rerunnable || job.state !== before.state || job.run !== before.run) {
    throw new JobgaugeError(
      "TARGET_NOT_FOUND",
      job.rerunnable ? `it is now ${job.state}` : "it may no longer be rerun",
    );
  }
  await outputOf(run, "qrerun", "-W", "force", job.id);
}

async function alter(run: Runner, job: PbsJob, sizes: Sizes): Promise<void> {
  const select = raisedSelect(job.select, sizes);
  if (select !== job.select) await outputOf(run, "qalter", "-l", `select=${quotedForQalter(select)}`, job.id);
}

async function alterOnceQueued(run: Runner, id: string, sizes: Sizes, timeoutMs: number): Promise<Restart> {
  const deadline = performance.now() + timeoutMs;
  let job = await readJob(run, id);
  for (let pauseMs = 50; job.state !== "queued"; pauseMs = Math.min(2 * pauseMs, 2000)) {
    if (performance.now() >= deadline) {
      const message = `it was not back in the queue ${formatSeconds(timeoutMs / 1000)} after qrerun`;
      throw new JobgaugeError("PROGRAM_TIMED_OUT", message);
    }
    await pause(pauseMs);
    job = await readJob(run, id);
  }
  try {
    await alter(run, job, sizes);
    return { notRaised: null };
  } catch (error) {
    if (!hasCode(error, "PROGRAM_FAILED") && !hasCode(error, "REPLY_INVALID")) throw error;
    return { notRaised: messageOf(error) };
  }
}

export function openPbs(run: Runner, timeoutMs: number): Server {
  // Two subjobs must not both read their array's request and then both write it.
  const inTurn = pLimit(1);
  return {
    suspendsForMemory: false,
    readMaxima: () => readMaxima(run, OPENPBS_WORD_BYTES),
    listJobs: () => listJobs(run),
    showJob: (id) => readJob(run, id),
    describeJobs: (ids) => describeOpenPbsJobs(run, ids),
    listNodes: async () => parseOpenPbsNodes(await outputOf(run, "pbsnodes", "-a", "-v", "-F", "json")),
    raise: null,
    rerun: (job) => rerun(run, job),

    async resume({ id }) {
      await outputOf(run, "qsig", "-s", "resume", id);
    },

    async restart(job, sizes) {
      const array = arrayOf(job);
      if (array !== null) {
        // A subjob can be neither held nor altered. It starts again with whatever its array asks for.
        await inTurn(async () => alter(run, await readJob(run, array), sizes));
        await rerun(run, job);
        return { notRaised: null };
      }
      // The select is checked first, so that a bad one is refused while the job still has its work.
      quotedForQalter(raisedSelect(job.select, sizes));
      try {
        if (!job.hasSystemHold) await outputOf(run, "qhold", "-h", "s", job.id);
        await rerun(run, job);
        return await alterOnceQueued(run, job.id, sizes, timeoutMs);
      } finally {
        if (!job.hasSystemHold) await outputOf(run, "qrls", "-h", "s", job.id);
      }
    },

    async finishRestart(job, { run: begunRun, sizes, wasHeld }) {
      try {
        if (job.run === begunRun && isOnNodes(job)) return null;
        if (arrayOf(job) !== null) return job.state === "leaving" ? null : { notRaised: null };
        if (!isOnNodes(job)) return await alterOnceQueued(run, job.id, sizes, timeoutMs);
        const isRaised = raisedSelect(job.select, sizes) === job.select;
        return { notRaised: isRaised ? null : "it started again before qalter could be run" };
      } finally {
        if (job.hasSystemHold && !wasHeld) await outputOf(run, "qrls", "-h", "s", job.id);
      }
    },
  };
}
