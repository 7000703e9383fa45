import { basename, normalize } from "node:path";
import type { Incident, Samples, Segment } from "../../base/addon/batch-types.js";
import { RUN_PREFIX } from "../linux/cgroup/child.js";
import { describeCgroup } from "../schedulers/jobs.js";
import { type Curve, climbIn } from "./growth.js";
import { Outline } from "./outline.js";
import { roundToMicrosecond } from "./span.js";
import type { PostMortem } from "./summary.js";
import { firstAfter, sliceSamples } from "./tail.js";

const MOST_PROCESSES = 5;

/** Figures that end above this share of the limit may have been cut off by a kill of jobgauge along with its job. */
export const NEAR_LIMIT = 0.85;
/** Memory that was rushing at the limit from further down would have reached it within this time. */
export const RUSH_SECONDS = 0.3;

/** Whether the post-mortem of a step towards the limit still holds at the end of `segment`, with `neededBytes` in use. */
export function stillHolds(
  { atSeconds }: Pick<PostMortem, "atSeconds">,
  neededBytes: number,
  segment: Segment,
): boolean {
  const { overheadBytes, limitBytes, endSeconds, channels } = segment;
  const usedBytes = neededBytes + overheadBytes + (channels["memory.peakOthersBytes"] ?? 0);
  return usedBytes >= NEAR_LIMIT * (limitBytes ?? Infinity) || endSeconds - atSeconds < RUSH_SECONDS;
}

function ownerOf(dir: string): string | null {
  return basename(dir).startsWith(RUN_PREFIX) ? "the command" : describeCgroup(dir);
}

export interface Evidence {
  /** The last seconds at full rate. They may go on past the incident. */
  tail: Samples;
  /** The whole run, coarsely, for a leak too slow to show in the tail. */
  whole: Curve;
  ownPids: number[];
}

/** What a job held beyond all that a step's limit allows, and gave back before the kill, was another step's. */
function sinceLargerStep({ seconds, neededBytes }: Curve, limitBytes: number | null): Curve {
  const lastBytes = neededBytes.at(-1) ?? 0;
  const larger = neededBytes.findLastIndex((bytes) => bytes > lastBytes + 2 * (limitBytes ?? Infinity));
  const from = larger < 0 ? 0 : neededBytes.findIndex((bytes, index) => index > larger && bytes <= lastBytes);
  return { seconds: seconds.slice(from), neededBytes: neededBytes.slice(from) };
}

/** Writes the post-mortem of an incident. Its phase is left for the summary to fill in. */
export function examine(incident: Incident, { tail, whole, ownPids }: Evidence): PostMortem {
  const before = sliceSamples(tail, 0, firstAfter(tail.seconds, incident.seconds));
  const start = before.seconds[0] ?? incident.seconds;
  const outline = new Outline();
  outline.add(
    before.seconds.map((seconds) => seconds - start),
    before.neededBytes,
  );
  const cgroup = incident.limitDir === null ? null : normalize(incident.limitDir);
  const largest = incident.processes.filter(({ pid }) => !ownPids.includes(pid)).slice(0, MOST_PROCESSES);
  return {
    cause: incident.killed ? "oom-kill" : "cut-off",
    atSeconds: roundToMicrosecond(incident.seconds),
    phase: null,
    limit:
      incident.limitBytes === null ? null : { bytes: incident.limitBytes, cgroup, owner: cgroup && ownerOf(cgroup) },
    memory: incident.kinds,
    growth:
      climbIn(sinceLargerStep(before, incident.limitBytes)) ?? climbIn(sinceLargerStep(whole, incident.limitBytes)),
    before: { wallSeconds: roundToMicrosecond(incident.seconds - start), outlineBytes: outline.slices() },
    processes: largest.length === 0 ? null : { atSeconds: roundToMicrosecond(incident.countedAtSeconds), largest },
  };
}
