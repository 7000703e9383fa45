// Reads the cgroup files whose figures other exporters' dialects serve, and which the sampler does not read.
import { closeSync, openSync, readSync } from "node:fs";
import type { Dialect } from "../settings.js";
import type { JobView } from "./job-view.js";

/** The value that both exporters give on v1 for a cgroup without a limit. */
export const NO_LIMIT = 9223372036854771712;

/** A job whose usage stands still has its files read again after so many scrapes at most. */
const MOST_REUSES = 8;

type Figures = Record<string, number | null>;

const buffer = Buffer.alloc(256);

/**
 * Reads one number from a file, or returns null if it cannot. This costs half as much as `readFileSync`, which matters
 * for a thousand jobs.
 */
function readCount(file: string, pattern = /^(\d+|max)/): number | null {
  let fd: number | undefined;
  try {
    fd = openSync(file, "r");
    const word = pattern.exec(buffer.toString("latin1", 0, readSync(fd, buffer)))?.[1];
    if (word === undefined) return null;
    return word === "max" ? NO_LIMIT : Number(word);
  } catch {
    return null;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

function readFigures(dir: string, dialect: Dialect, version: 1 | 2): Figures {
  if (version === 1) {
    return {
      memory_fail_count: readCount(`${dir}/memory.failcnt`),
      memsw_used_bytes: readCount(`${dir}/memory.memsw.usage_in_bytes`),
      memsw_total_bytes: readCount(`${dir}/memory.memsw.limit_in_bytes`),
      memsw_fail_count: readCount(`${dir}/memory.memsw.failcnt`),
    };
  }
  const memory_fail_count = readCount(`${dir}/memory.events`, /^oom (\d+)/m);
  if (dialect === "jobstats")
    return { memory_fail_count, memsw_used_bytes: 0, memsw_total_bytes: 0, memsw_fail_count: 0 };
  return {
    memory_fail_count,
    memsw_used_bytes: readCount(`${dir}/memory.swap.current`),
    memsw_total_bytes: readCount(`${dir}/memory.swap.max`),
  };
}

const known = new WeakMap<JobView["place"], { state: string; reusesLeft: number; figures: Figures }>();

export function figuresFromFiles({ place, gauges }: JobView, dialect: Dialect, version: 1 | 2): Figures {
  const state = `${gauges.chargedBytes} ${gauges.neededBytes} ${gauges.limitBytes} ${gauges.totals.oomKills}`;
  const earlier = known.get(place);
  if (earlier?.state === state && earlier.reusesLeft-- > 0) return earlier.figures;
  const figures = readFigures(place.dir, dialect, version);
  // The number of reuses is random, so that the jobs are not all read again in one scrape.
  known.set(place, { state, reusesLeft: Math.ceil(Math.random() * MOST_REUSES), figures });
  return figures;
}
