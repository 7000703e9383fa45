// The range of caps that each node can take. It changes only with the hardware, so the record of caps remembers it,
// and capping a job takes one call fewer.
import * as v from "valibot";
import { DAY_MS } from "../../base/units.js";
import { type Capabilities, Ranges } from "../capmc/caps.js";
import { formatNids, groupNids, parseNids } from "../capmc/nids.js";

const KEEP_MS = DAY_MS;

/** Nodes that are alike and were asked about together share an entry. */
export const KnownRanges = v.array(v.object({ ...Ranges.entries, nids: v.string(), untilMs: v.number() }));
export type KnownRanges = v.InferOutput<typeof KnownRanges>;

export type KnownRange = Capabilities & { untilMs: number };

export function learnt(capabilities: Capabilities, nowMs: number): KnownRange {
  return { ...capabilities, untilMs: nowMs + KEEP_MS };
}

/** Returns the ranges that are still fresh, by nid. */
export function unpackRanges(stored: KnownRanges, nowMs: number): Map<number, KnownRange> {
  const fresh = stored.filter(({ untilMs }) => nowMs < untilMs);
  return new Map(fresh.flatMap(({ nids, ...range }) => parseNids(nids).map((nid) => [nid, { ...range, nid }])));
}

export function packRanges(ranges: Map<number, KnownRange>): KnownRanges {
  const keyOf = ({ supplyWatts, controls, untilMs }: KnownRange) => JSON.stringify([supplyWatts, controls, untilMs]);
  return groupNids(ranges.values(), keyOf).map(({ first: { supplyWatts, controls, untilMs }, nids }) => ({
    supplyWatts,
    controls,
    untilMs,
    nids: formatNids(nids),
  }));
}
