// The nodes' free-running counts of joules.
//
//   {"e": 0, "nid_count": 1, "nodes": [{"nid": 12, "energy_ctr": 48172000, "time": "2024-03-05 10:05:00.109120-06"}]}
import * as v from "valibot";
import { ask, type Capmc, checkReply } from "./capmc.js";
import { failEach, type NidError, type NodeResults, outcomeOf, readEntries, without } from "./outcome.js";

const APPLET = "get_node_energy_counter";
const TIME = /^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d(?:\.\d+)?)\s*(?:Z|([-+]\d\d):?(\d\d)?)?$/;

export interface Counter {
  nid: number;
  /** The joules used since some moment in the past. Only differences mean anything. */
  joules: number;
  /** When the counter was sampled, in ISO 8601. */
  time: string | null;
}

export interface CounterTotal extends NodeResults<Counter> {
  /** The sum of the counters that could be read, or null if none could. */
  joules: number | null;
  missing: number[];
}

const Listing = v.object({ nodes: v.nullish(v.array(v.looseObject({ nid: v.number() })), []) });
const Entry = v.object({
  nid: v.number(),
  energy_ctr: v.pipe(v.number(), v.minValue(0), v.maxValue(Number.MAX_SAFE_INTEGER)),
  time: v.nullish(v.string(), ""),
});

/** Converts capmc's time to ISO 8601, or returns null if it is no time. A time with no zone is in UTC. */
function isoTime(text: string): string | null {
  const [, day, clock, hours = "+00", minutes = "00"] = TIME.exec(text) ?? [];
  return new Date(`${day}T${clock}${hours}:${minutes}`).toJSON();
}

/** `refused` has an error for each nid that capmc would not answer for, as opposed to one that it left out. */
async function query(capmc: Capmc, nids: number[]): Promise<NodeResults<Counter> & { refused: NidError[] }> {
  const { replies, errors } = await ask(capmc, APPLET, nids);
  const entries = replies.flatMap((reply) => checkReply(APPLET, Listing, reply).nodes);
  const read = readEntries(entries, (entry) => {
    const { nid, energy_ctr, time } = checkReply(APPLET, Entry, entry);
    return { nid, joules: energy_ctr, time: isoTime(time) };
  });
  return { ...outcomeOf(nids, read.nodes, [...read.errors, ...errors]), refused: errors };
}

/** Reads the counters with one query, and one more for any nids that a short answer left out. */
export async function readCounters(capmc: Capmc, nids: number[]): Promise<NodeResults<Counter>> {
  const { refused, ...first } = await query(capmc, nids);
  const absent = without(nids, [...first.nodes, ...refused]);
  if (absent.length === 0) return first;
  const second = await query(capmc, absent).catch(failEach(absent));
  return outcomeOf(nids, [...first.nodes, ...second.nodes], [...refused, ...second.errors]);
}

export function totalOf({ nodes, errors }: NodeResults<Counter>): CounterTotal {
  const joules = nodes.length > 0 ? nodes.reduce((sum, node) => sum + node.joules, 0) : null;
  return { joules, nodes, missing: errors.map(({ nid }) => nid), errors };
}
