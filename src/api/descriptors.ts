// Keeps the library's calls within the process's limit on open files. A call that ran out halfway would not fail
// cleanly: a counter that cannot be opened looks like one that the host lacks.
import { readdirSync, readFileSync } from "node:fs";
import { errnoName, JobgaugeError } from "../base/errors.js";

/** A call opens up to this many as it starts. */
const TO_START = 40;
/** A call that is running opens more as its command forks and sends marks. */
const TO_GROW = 8;
/** A call waits for another to end, sooner than leave the program itself with fewer than this. */
const FOR_THE_PROGRAM = 64;

/** A call's place among those that are under way. */
export interface Turn {
  /** Says that the call has opened what it needs to start. */
  started(): void;
  release(): void;
}

/** How many more descriptors each call that is under way may open. */
const promised = new Map<Turn, number>();
const waiting = new Set<{ admit(turn: Turn): void; refuse(error: unknown): void }>();

function freeDescriptors(): number {
  try {
    const limit = /^Max open files +(\d+)/m.exec(readFileSync("/proc/self/limits", "latin1"))?.[1];
    return Number(limit ?? Infinity) - readdirSync("/proc/self/fd").length;
  } catch (error) {
    return errnoName(error) === "EMFILE" || errnoName(error) === "ENFILE" ? 0 : Infinity;
  }
}

function outOfDescriptors(free: number): JobgaugeError {
  const message = `a measurement needs ${TO_START} free descriptors, but this process has ${Math.max(free, 0)}. Close some files, or raise "ulimit -n".`;
  return new JobgaugeError("OUT_OF_DESCRIPTORS", message);
}

/** Throws OUT_OF_DESCRIPTORS unless there are enough for a measurement. */
export function requireDescriptors(): void {
  const free = freeDescriptors();
  if (free < TO_START) throw outOfDescriptors(free);
}

function newTurn(): Turn {
  const turn: Turn = {
    started() {
      promised.set(turn, TO_GROW);
      admitWaiting();
    },
    release() {
      promised.delete(turn);
      admitWaiting();
    },
  };
  promised.set(turn, TO_START);
  return turn;
}

function admitWaiting(): void {
  if (waiting.size === 0) return;
  let free = [...promised.values()].reduce((left, count) => left - count, freeDescriptors());
  for (const call of waiting) {
    if (promised.size > 0 && free < TO_START + FOR_THE_PROGRAM) return;
    waiting.delete(call);
    if (free < TO_START) {
      call.refuse(outOfDescriptors(free));
    } else {
      call.admit(newTurn());
      free -= TO_START;
    }
  }
}

/**
 * Waits until there are descriptors enough, in the order of the calls. Gives null if `signal` is aborted first, and
 * throws OUT_OF_DESCRIPTORS if there are too few though no other call is under way.
 */
export function takeTurn(signal: AbortSignal | undefined): Promise<Turn | null> {
  let stopWaiting = (): void => {};
  return new Promise<Turn | null>((admit, refuse) => {
    const call = { admit, refuse };
    stopWaiting = () => {
      if (waiting.delete(call)) admit(null);
    };
    signal?.addEventListener("abort", stopWaiting);
    if (waiting.add(call).size === 1) admitWaiting();
  }).finally(() => signal?.removeEventListener("abort", stopWaiting));
}
