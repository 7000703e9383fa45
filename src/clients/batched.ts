// Gathers questions about single jobs into few calls, so that a busy node cannot flood its scheduler.
import { setTimeout as sleep } from "node:timers/promises";

export interface Pace {
  /** In the long run, calls are at least this far apart. A scheduler that answers slowly is asked less often still. */
  leastGapMs: number;
  signal: AbortSignal;
}

const MOST_IDS = 200;
/** Jobs that begin together are found within this time. */
const GATHER_MS = 50;
/** After a quiet time, so many calls may follow each other at once. */
const BURST = 20;
const GAP_PER_CALL_TIME = 4;
const LONGEST_GAP_MS = 30_000;

/**
 * Returns a function that asks about one id, and gives undefined if the answer leaves it out. There is one call at a time.
 * When it fails, so do all the questions that are waiting. After the signal, every question fails.
 */
export function batched<Answer, Id = string>(
  call: (ids: Id[]) => Promise<Map<Id, Answer>>,
  { leastGapMs, signal }: Pace,
): (id: Id) => Promise<Answer | undefined> {
  const waiting = new Map<Id, ((answers: Promise<Map<Id, Answer>>) => void)[]>();
  let allowedAtMs = -Infinity;
  let isWorking = false;

  const settle = (ids: Id[], answers: Promise<Map<Id, Answer>>): void => {
    for (const id of ids) {
      for (const resolve of waiting.get(id) ?? []) resolve(answers);
      waiting.delete(id);
    }
  };
  const work = async (): Promise<void> => {
    isWorking = true;
    while (waiting.size > 0) {
      const pauseMs = Math.max(allowedAtMs - performance.now(), GATHER_MS);
      await sleep(pauseMs, null, { signal }).catch(() => {});
      const began = performance.now();
      const ids = [...waiting.keys()].slice(0, MOST_IDS);
      const answers = signal.aborted ? Promise.reject(signal.reason) : call(ids);
      settle(ids, answers);
      await answers.catch(() => settle([...waiting.keys()], answers));
      const gapMs = Math.min(GAP_PER_CALL_TIME * (performance.now() - began), LONGEST_GAP_MS);
      allowedAtMs = Math.max(allowedAtMs, began - BURST * leastGapMs) + Math.max(gapMs, leastGapMs);
    }
    isWorking = false;
  };
  return async (id) => {
    const answers = await new Promise<Map<Id, Answer>>((resolve) => {
      waiting.set(id, [...(waiting.get(id) ?? []), resolve]);
      if (!isWorking) void work();
    });
    return answers.get(id);
  };
}
