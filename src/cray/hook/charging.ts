// Enters an event and its counters in the ledger. Nothing here reads a clock or a file.
import type { Counter } from "../capmc/counters.js";
import { distinct, nameNids } from "../capmc/nids.js";
import type { NodeResults } from "../capmc/outcome.js";
import { isFinished, type Ledger, type Meter, occupancyOf, type Run, type Tenant } from "./ledger.js";
import { newMeter, noteTenants, read, sharesOf } from "./meter.js";
import { catchUp, type Facts, type Note, transition } from "./runs.js";

/** The server lists a job on its nodes for a little while after its end. */
const LINGER_MS = 120_000;
/** An idle node's meter is kept, so that the next job cannot start from an older sample than the last one ended on. */
const IDLE_METER_MS = 3_600_000;
const MAX_FINISHED = 2000;

/** A stranger is a job that the server lists on a node and that this ledger does not keep, such as another host's. */
function noteStrangers(ledger: Ledger, { event, nowMs }: Facts): void {
  const current = ledger.runs.filter((run) => !isFinished(run) || nowMs - run.changedAtMs < LINGER_MS);
  const ours = new Set([...current, ...event.jobs].map(({ id }) => id));
  for (const meter of ledger.meters) {
    const listed = event.onNid.get(meter.nid);
    const all = listed
      ? [...listed].map(([id, cpus]) => ({ id, cpus, starting: event.starting.has(id) }))
      : meter.strangers;
    meter.strangers = all.filter(({ id }) => !ours.has(id));
  }
}

function tenantsOf(meter: Meter, occupancy: Map<number, Tenant[]>): Tenant[] {
  const strangers = meter.strangers.filter(({ starting }) => !starting);
  return [
    ...(occupancy.get(meter.nid) ?? []),
    ...strangers.map(({ id, cpus }) => ({ who: id, cpus, throughout: true })),
  ];
}

/**
 * Shares out the node's energy among the jobs that were on it `before` this instant, and starts afresh with those on it
 * `after`. Returns the counter's fault, if it has one.
 */
function settle(
  meter: Meter,
  counter: Counter | undefined,
  [before, after]: [Tenant[], Tenant[]],
  runs: Map<Tenant["who"], Run>,
  nowMs: number,
): "reset" | "stuck" | null {
  const runsOf = (tenants: Tenant[]): Run[] => tenants.flatMap(({ who }) => runs.get(who) ?? []);
  const markGap = (those: Run[]): void => those.forEach((run) => run.gapNids.push(meter.nid));
  for (const together of [before, after]) for (const run of runsOf(together)) run.shared ||= together.length > 1;

  // What a job used before we took it on is in its .energy file, if it has one.
  if (noteTenants(meter, before))
    markGap(runsOf(meter.tenants).filter(({ inherited }) => inherited?.counted !== false));
  const reading = counter && read(meter, counter, nowMs);
  if (reading?.kind === "reset") markGap(runsOf(meter.tenants));
  if (reading?.kind === "moved") {
    for (const [who, share] of sharesOf(meter)) {
      const run = runs.get(who);
      if (run) run.counterJoules = (run.counterJoules ?? 0) + reading.joules * share;
    }
  }
  if (reading && reading.kind !== "stuck") meter.tenants = after;
  else if (noteTenants(meter, after)) markGap(runsOf(meter.tenants));
  return reading?.kind === "reset" || reading?.kind === "stuck" ? reading.kind : null;
}

/**
 * Charges a run for what it used before we took it on. Its `.energy` file has one sum for all its nodes, so this can be
 * done only once each of them has been read.
 */
function countInherited(run: Run, shareOn: (nid: number) => number): void {
  if (run.inherited?.counted !== false || run.nodes.length === 0) return;
  if (run.nodes.some(({ baselineJoules }) => baselineJoules === null)) return;
  const joules = run.nodes.reduce((sum, node) => sum + (node.baselineJoules ?? 0), -run.inherited.startJoules);
  const share = run.nodes.reduce((least, { nid }) => Math.min(least, shareOn(nid)), 1);
  run.inherited.counted = true;
  if (joules >= 0) run.counterJoules = (run.counterJoules ?? 0) + joules * share;
  if (joules < 0 || run.shared) run.gapNids = run.nodes.map(({ nid }) => nid);
}

function prune(ledger: Ledger, nowMs: number, keepMs: number): void {
  const finished = ledger.runs.filter(isFinished).toSorted((a, b) => b.changedAtMs - a.changedAtMs);
  const old = new Set(finished.filter((run, index) => index >= MAX_FINISHED || nowMs - run.changedAtMs > keepMs));
  ledger.runs = ledger.runs.filter((run) => !old.has(run));
  for (const run of finished) if (run.state === "ended") Object.assign(run, { nodes: [], vnodes: [] });
  const busy = occupancyOf(ledger);
  ledger.meters = ledger.meters.filter(({ nid, readAtMs }) => busy.has(nid) || nowMs - readAtMs < IDLE_METER_MS);
}

/** Brings the runs up to date with the event, and charges them up to `counters`. Gives lines for the jobs' logs. */
export function enter(ledger: Ledger, facts: Facts, counters: NodeResults<Counter>, keepMs: number): Note[] {
  const notes = catchUp(ledger, facts);
  const before = occupancyOf(ledger);
  transition(ledger, facts);
  const after = occupancyOf(ledger);

  const meters = new Map(ledger.meters.map((meter) => [meter.nid, meter]));
  for (const nid of [...before.keys(), ...after.keys()]) if (!meters.has(nid)) meters.set(nid, newMeter(nid));
  ledger.meters = [...meters.values()];
  noteStrangers(ledger, facts);

  const runs = new Map<Tenant["who"], Run>(ledger.runs.map((run) => [run.serial, run]));
  const answered = new Map(counters.nodes.map((counter) => [counter.nid, counter]));
  const unanswered = new Set(counters.errors.map(({ nid }) => nid));
  const faults = new Map<number, ReturnType<typeof settle>>();
  for (const meter of ledger.meters) {
    const counter = answered.get(meter.nid);
    const fault = settle(meter, counter, [tenantsOf(meter, before), tenantsOf(meter, after)], runs, facts.nowMs);
    if (counter || unanswered.has(meter.nid)) meter.behind = !counter || fault === "stuck";
    // A reset does not matter to a job that is only now starting.
    if (counter) faults.set(meter.nid, fault === "reset" && !before.has(meter.nid) ? null : fault);
  }

  for (const run of ledger.runs) {
    const isOn = (nid: number): boolean =>
      [before, after].some((at) => at.get(nid)?.some(({ who }) => who === run.serial));
    const nodes = run.nodes.filter(({ nid }) => faults.has(nid) && isOn(nid));
    for (const fault of ["reset", "stuck"]) {
      const nids = nodes.filter(({ nid }) => faults.get(nid) === fault).map(({ nid }) => nid);
      if (nids.length > 0)
        notes.push([run.id, `${nameNids(nids)}: the energy counter ${fault === "reset" ? "was reset" : "is stuck"}`]);
    }
    for (const node of nodes) node.baselineJoules ??= meters.get(node.nid)?.joules ?? null;
    countInherited(run, (nid) => {
      const meter = meters.get(nid) ?? newMeter(nid);
      return new Map(sharesOf({ ...meter, tenants: tenantsOf(meter, before) })).get(run.serial) ?? 0;
    });
    run.gapNids = distinct(run.gapNids);
  }
  prune(ledger, facts.nowMs, keepMs);
  return notes;
}
