// The energy ledger: what each run of a job has been charged, and where each node's counter stood.
//
// A node's counter is the one record of what has been shared out. It moves in the same write as the charges that it
// pays for, so no crash can charge a joule twice.
import * as v from "valibot";
import { Caps } from "../capmc/caps.js";
import type { Format } from "../store.js";

const Joules = v.nullable(v.number());

/** One run of a job. A job that is requeued has several, each with a serial of its own. */
const Run = v.object({
  serial: v.number(),
  id: v.string(),
  runCount: v.number(),
  /** The job's first host, whose hook acts for it. */
  host: v.string(),
  /** A lost run went away without our being told. */
  state: v.picklist(["running", "suspended", "ended", "lost"]),
  startedAtMs: v.number(),
  changedAtMs: v.number(),
  caps: Caps,
  /** The run's nodes, as capmc spells them. This stays when `nodes` is emptied. */
  nids: v.string(),
  /** `vnodes` and `nodes` are emptied when the run has ended. */
  vnodes: v.array(v.string()),
  nodes: v.array(v.object({ nid: v.number(), cpus: v.number(), baselineJoules: Joules })),
  counterJoules: Joules,
  /** The nodes on which some of the run's energy went uncounted. */
  gapNids: v.array(v.number()),
  /** Whether any of the run's nodes was ever another job's too. */
  shared: v.boolean(),
  /** For a run that began under OpenPBS's own module, the sum of its counters at its start, from its `.energy` file. */
  inherited: v.nullable(v.object({ startJoules: v.number(), counted: v.boolean() })),
  /** The joules of each apid, and the stamp of the spool file that was last read. */
  rur: v.nullable(v.object({ apids: v.record(v.string(), v.number()), damaged: v.boolean(), stamp: v.string() })),
  /** The figure that the epilogue gave PBS. */
  billedJoules: Joules,
});

/** A tenant is a job on one node, among which the node's energy is shared. */
const Tenant = v.object({
  /** A run's serial, or the id of a job that this ledger does not keep. */
  who: v.union([v.number(), v.string()]),
  cpus: v.number(),
  /** Whether the job has been on the node for all the time since the last reading. Only then is it charged. */
  throughout: v.boolean(),
});

/** A meter is the last reading of one node's energy counter, with the jobs that have been on the node since. */
const Meter = v.object({
  nid: v.number(),
  joules: Joules,
  /** When the counter was last sampled, by its own clock, and when we read it, by ours. */
  sampledAtMs: v.nullable(v.number()),
  readAtMs: v.number(),
  /** Whether the last try to read the counter failed. */
  behind: v.boolean(),
  /** If the counter's last move was a fall, the value that it fell from. */
  fellFromJoules: Joules,
  /** Every job that has been on the node since the counter was read. */
  tenants: v.array(Tenant),
  /** The jobs that the server last listed on the node, and that this ledger does not keep. */
  strangers: v.array(v.object({ id: v.string(), cpus: v.number(), starting: v.boolean() })),
});

const Ledger = v.object({ lastSerial: v.number(), runs: v.array(Run), meters: v.array(Meter) });

export type Run = v.InferOutput<typeof Run>;
export type Tenant = v.InferOutput<typeof Tenant>;
export type Meter = v.InferOutput<typeof Meter>;
export type Ledger = v.InferOutput<typeof Ledger>;

export const LEDGER: Format<Ledger> = {
  name: "ledger",
  version: 1,
  schema: Ledger,
  empty: () => ({ lastSerial: 0, runs: [], meters: [] }),
};

export function isFinished({ state }: Run): boolean {
  return state === "ended" || state === "lost";
}

/** Finds the latest run of a job with this run count, among those that the ledger has now. */
export function runFinder({ runs }: Ledger): (job: { id: string; runCount: number }) => Run | undefined {
  const latest = new Map(runs.map((run) => [`${run.id} ${run.runCount}`, run]));
  return ({ id, runCount }) => latest.get(`${id} ${runCount}`);
}

/** Returns the runs that are running on each nid now. */
export function occupancyOf({ runs }: Ledger): Map<number, Tenant[]> {
  const occupancy = new Map<number, Tenant[]>();
  for (const { serial, state, nodes } of runs) {
    for (const { nid, cpus } of state === "running" ? nodes : []) {
      occupancy.set(nid, [...(occupancy.get(nid) ?? []), { who: serial, cpus, throughout: true }]);
    }
  }
  return occupancy;
}
