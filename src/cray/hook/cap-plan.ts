// Which caps the nodes should have, and the record that lets each be taken off again. Nothing here calls capmc.
//
// A record is written before its cap is set, and dropped only once the node has been seen without it.
import * as v from "valibot";
import {
  type Capabilities,
  Caps,
  CONTROLS,
  capsBy,
  clamped,
  type NodeCaps,
  objectionTo,
  sameCaps,
} from "../capmc/caps.js";
import type { Format } from "../store.js";
import { KnownRanges } from "./known-ranges.js";
import { type Ledger, occupancyOf } from "./ledger.js";

/** A request that was never answered may still be carried out, for this long. */
export const DOUBT_MS = 600_000;
/** How long a cap of ours is watched for after someone has set another over it. See `covered`. */
const COVERED_MS = 7 * 86_400_000;

const CapRecord = v.object({
  nid: v.number(),
  job: v.string(),
  /** The caps that the job asked for, or null once they are to come off. */
  asked: v.nullable(Caps),
  /** The admin's caps, which the node goes back to. */
  earlier: Caps,
  /** Every cap that the hook may have left on the node. Any other value is the admin's. */
  ours: v.array(Caps),
  /** Whether the node has been seen with what was asked. */
  settled: v.boolean(),
  /** Until this time an unanswered request to cap the node may still be carried out, so the record is kept. */
  doubtUntilMs: v.number(),
  /** A cap of ours that someone has set another over, and may put back. */
  covered: v.nullable(v.object({ earlier: Caps, ours: v.array(Caps), untilMs: v.number() })),
});
export type CapRecord = v.InferOutput<typeof CapRecord>;

const CapJournal = v.object({ nodes: v.array(CapRecord), ranges: v.optional(KnownRanges) });
export type CapJournal = v.InferOutput<typeof CapJournal>;
export const CAPS: Format<CapJournal> = { name: "caps", version: 1, schema: CapJournal, empty: () => ({ nodes: [] }) };

export interface WantedCaps {
  job: string;
  caps: Caps;
}

/**
 * Returns the caps that each node should have, by nid. A job has its caps for as long as it is running, with all its
 * nodes to itself.
 */
export function wantedCapsIn(ledger: Ledger): Map<number, WantedCaps> {
  const occupancy = occupancyOf(ledger);
  const visited = new Set(ledger.meters.filter(({ strangers }) => strangers.length > 0).map(({ nid }) => nid));
  const wantedByNid = new Map<number, WantedCaps>();
  for (const { id, state, caps, nodes } of ledger.runs) {
    if (state !== "running" || CONTROLS.every((control) => caps[control] === null)) continue;
    if (nodes.some(({ nid }) => visited.has(nid) || occupancy.get(nid)?.length !== 1)) continue;
    for (const { nid } of nodes) wantedByNid.set(nid, { job: id, caps });
  }
  return wantedByNid;
}

/** Says whether the caps that a node should have differ from those that were last asked of it. */
export function hasRequestChanged(record: CapRecord | undefined, wanted: WantedCaps | undefined): boolean {
  if (!record?.asked || !wanted) return Boolean(record?.asked) !== Boolean(wanted);
  return record.job !== wanted.job || !sameCaps(record.asked, wanted.caps);
}

/**
 * Returns the caps that the node would have if we had set none. Our cap cannot be told from the same one set by the
 * admin.
 */
export function adminCaps(found: Caps, record: Pick<CapRecord, "earlier" | "ours"> | null | undefined): Caps {
  return capsBy((control) => {
    const isOurs = found[control] !== null && record?.ours.some((caps) => caps[control] === found[control]);
    return record && isOurs ? (record.earlier[control] ?? 0) : found[control];
  });
}

export interface CapStep {
  record: CapRecord;
  found: NodeCaps;
  target: NodeCaps;
  /** Why the job will not get what it asked for. */
  objections: string[];
}

/**
 * Plans the change to one node. If its `capabilities` are not known, a new cap has to wait, and only an earlier job's
 * cap is taken off.
 */
export function planStep(
  found: NodeCaps,
  record: CapRecord | undefined,
  wanted: WantedCaps | undefined,
  capabilities: Capabilities | undefined,
): CapStep {
  const earlier = adminCaps(adminCaps(found, record), record?.covered);
  const objections: string[] = [];
  const target = capsBy((control) => {
    const [watts = null, ceiling] = [wanted?.caps[control], earlier[control]];
    if (watts === null || !capabilities) return ceiling;
    const isAbove = ceiling && clamped(capabilities, control, watts) > ceiling;
    const objection = isAbove ? `the admin's cap of ${ceiling} W stays` : objectionTo(capabilities, control, watts);
    if (objection === null) return clamped(capabilities, control, watts);
    objections.push(objection);
    return ceiling;
  });
  const { nid } = found;
  return {
    record: {
      nid,
      job: wanted?.job ?? record?.job ?? "",
      asked: wanted?.caps ?? null,
      earlier,
      ours: [...(record?.ours ?? []).filter((caps) => !sameCaps(caps, target)), target],
      settled: false,
      doubtUntilMs: record?.doubtUntilMs ?? 0,
      covered: record?.covered ?? null,
    },
    found,
    target: { nid, ...target },
    objections,
  };
}

/**
 * Notes that someone has set another cap over one of ours that has outlived its job. A host with a state folder of its
 * own may have taken ours for the admin's, and capped its own job below it. That host will put ours back.
 */
export function noteCovering(record: CapRecord, found: Caps, nowMs: number): void {
  const { earlier, ours } = record;
  if (!sameCaps(adminCaps(found, record), earlier)) record.covered ??= { earlier, ours, untilMs: nowMs + COVERED_MS };
}

/**
 * Makes the record for a job that began under OpenPBS's own module, which set its cap and would have cleared it to 0.
 */
export function inheritedRecord(nid: number, { job, caps }: WantedCaps): CapRecord {
  return {
    nid,
    job,
    asked: caps,
    earlier: capsBy(() => 0),
    ours: [caps],
    settled: false,
    doubtUntilMs: 0,
    covered: null,
  };
}
