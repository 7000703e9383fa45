// Searches for lost jobs, by comparing what the hub lists with what the run's folder shows.
import { printable } from "../../base/printable.js";
import { countOf } from "../../base/units.js";
import { type AttemptState, attemptOf } from "../folder/attempts.js";
import { describeSize, hostsFor } from "../hub/capacity.js";
import { describeCommand, type ParasolJob, UNKNOWN_ENDING } from "../job.js";
import { type EngineContext, resultsFileFor, takeResult } from "./context.js";
import type { SickNodes } from "./sick-nodes.js";
import { listAttempts } from "./withdraw.js";

/**
 * A job is given up after this many losses, so that one that brings down its node does not go through the whole
 * cluster.
 */
const MOST_LOSSES = 3;

export interface SearchResult {
  /** The jobs that are running without the hub knowing it. Only their heartbeats will tell if they die. */
  unlisted: Set<ParasolJob>;
  /** How many jobs never started, and are not on the hub either. They will be sent again. */
  dropped: number;
  /** Warnings about what keeps jobs waiting, where the driver cannot put it right. */
  obstacles: string[];
}

function lose({ attempts, queues, settings }: EngineContext, job: ParasolJob, { host, startMs }: AttemptState): void {
  // The attempt is cancelled, because its node may only have been cut off, and may come back.
  attempts.cancel(attemptOf(job));
  const where = host === null ? "" : ` on ${host}`;
  if (job.losses + 1 < MOST_LOSSES) {
    queues.retry(job);
    settings.warn(printable(`a job was lost${where}, and will run again: ${describeCommand(job.request)}`));
  } else {
    queues.finish(job, { ...UNKNOWN_ENDING, host, startMs, note: `it was lost ${MOST_LOSSES} times, lastly${where}` });
  }
}

/**
 * Checks that each size of queued job has a machine that can take it. It clears sick nodes, and returns the obstacles
 * that remain.
 */
async function unblock(context: EngineContext, sickNodes: SickNodes, queued: ParasolJob[]): Promise<string[]> {
  if (queued.length === 0) return [];
  const sickHosts = new Set(await context.hub.sickHosts());
  const obstacles: string[] = [];
  for (const [results, size] of new Map(queued.map(({ request }) => [resultsFileFor(context, request), request]))) {
    const hosts = hostsFor(context.capacity, size);
    if (hosts.length === 0) {
      obstacles.push(`jobs are waiting for ${describeSize(size)}, and no live machine has that to offer`);
    } else if (hosts.every((host) => sickHosts.has(host) || sickNodes.isSick(results, host))) {
      await sickNodes.clearAndRetry(results);
    }
  }
  return obstacles;
}

export async function search(context: EngineContext, sickNodes: SickNodes): Promise<SearchResult> {
  const { hub, attempts, queues } = context;
  context.capacity = await hub.capacity();
  // The listing comes first: a job that leaves it by ending has written its result by then.
  const listed = new Map((await listAttempts(hub, attempts)).map(({ attempt, host }) => [attempt, host]));
  const claimed = attempts.claimed();
  const nowMs = attempts.now();

  const [queued, dropped, silent]: [ParasolJob[], ParasolJob[], ParasolJob[]] = [[], [], []];
  const unlisted = new Set<ParasolJob>();
  for (const job of Array.from(queues.sent).filter(({ state }) => state === "open")) {
    const attempt = attemptOf(job);
    const claim = claimed.has(attempt) ? attempts.stateOf(attempt, nowMs) : null;
    if (!claim) {
      if (!listed.has(attempt)) dropped.push(job);
      else if (listed.get(attempt) === null) queued.push(job);
    } else if (!takeResult(context, job)) {
      // It takes both the hub and the heartbeat to call a job lost. Either alone can be wrong.
      if (listed.get(attempt)) {
        if (!claim.alive) silent.push(job);
      } else if (claim.alive) unlisted.add(job);
      else lose(context, job, claim);
    }
  }
  queues.putBack(dropped);

  const obstacles = await unblock(context, sickNodes, queued);
  if (silent.length > 0) {
    obstacles.push(`the hub lists ${countOf(silent.length, "job")} as running that gave no sign of life lately`);
  }
  return { unlisted, dropped: dropped.length, obstacles };
}
