// Shares out one node's energy. Between two readings, each job on the node (a tenant) is charged in proportion to its
// CPUs there.
import type { Counter } from "../capmc/counters.js";
import type { Meter, Tenant } from "./ledger.js";

/** capmc gives its newest sample of the last 30 s. One that has not changed for longer than this is stuck. */
const STUCK_MS = 45_000;

export type MeterReading =
  | { kind: "moved"; joules: number }
  /** The sample is the first, or has been seen before. It marks an instant, and brings no energy. */
  | { kind: "mark" }
  | { kind: "reset" }
  | { kind: "stuck" };

export function newMeter(nid: number): Meter {
  return {
    nid,
    joules: null,
    sampledAtMs: null,
    readAtMs: 0,
    behind: false,
    fellFromJoules: null,
    tenants: [],
    strangers: [],
  };
}

function isOld(meter: Meter, joules: number, sampledAtMs: number | null): boolean {
  if (sampledAtMs === null || meter.sampledAtMs === null) return false;
  return sampledAtMs < meter.sampledAtMs || (sampledAtMs === meter.sampledAtMs && joules === meter.joules);
}

/** Moves the meter to a counter's value, unless that is older than the one that it has. */
export function read(meter: Meter, { joules, time }: Counter, nowMs: number): MeterReading {
  const sampledAtMs = time === null ? null : Date.parse(time);
  if (isOld(meter, joules, sampledAtMs)) return { kind: nowMs - meter.readAtMs > STUCK_MS ? "stuck" : "mark" };
  // If a counter is back above where it fell from, the fall was a bad sample. Counting from there would bill years.
  const from = meter.fellFromJoules !== null && joules >= meter.fellFromJoules ? meter.fellFromJoules : meter.joules;
  const fell = from !== null && joules < from;
  // A counter that has not moved since it fell may yet come back.
  const stillDown = joules === from ? meter.fellFromJoules : null;
  Object.assign(meter, { joules, sampledAtMs, readAtMs: nowMs, fellFromJoules: fell ? from : stillDown });
  if (from === null) return { kind: "mark" };
  return fell ? { kind: "reset" } : { kind: "moved", joules: joules - from };
}

/**
 * Notes which jobs are on the node now, without a reading. Nobody can say how much a job that came or went used, so it
 * keeps its part of the node until the next reading, and is not charged for it. Returns whether any came or went.
 */
export function noteTenants(meter: Meter, present: Tenant[]): boolean {
  const left = meter.tenants.filter(({ who, throughout }) => throughout && !present.some((each) => each.who === who));
  const came = present.filter(({ who }) => !meter.tenants.some((each) => each.who === who));
  for (const tenant of left) tenant.throughout = false;
  meter.tenants.push(...came.map((tenant) => ({ ...tenant, throughout: false })));
  return left.length + came.length > 0;
}

/** Returns the part of the node that each tenant is charged for. */
export function sharesOf({ tenants }: Meter): [who: Tenant["who"], share: number][] {
  const allCpus = tenants.reduce((sum, { cpus }) => sum + cpus, 0);
  return tenants.filter(({ throughout }) => throughout).map(({ who, cpus }) => [who, cpus / allCpus]);
}
