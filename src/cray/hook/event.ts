// What integrations/pbs/_pmi_jobgauge.py sends to `jobgauge pbs hook`. It passes PBS's own strings on untouched.
//
//   {"format": 1, "event": "prologue", "host": "node01", "atMs": 1709654400000, "deadlineMs": 1709654420000,
//    "jobs": [{"id": "68.node01", "runCount": 1, "substate": 41, "execVnode": "(node01:ncpus=2:mem=102400kb)",
//              "pcapNode": 300, "pcapAccelerator": null}],
//    "vnodes": {"node01": {"nid": "24", "jobs": "68.node01/0, 68.node01/1", "powerProvisioning": true}},
//    "starting": []}
import * as v from "valibot";
import { formatTooNew, JobgaugeError, messageOf } from "../../base/errors.js";
import { abbreviated } from "../../base/printable.js";
import type { Caps } from "../capmc/caps.js";
import { nidFrom } from "../capmc/vnodes.js";

const FORMAT = 1;
const EVENTS = ["prologue", "epilogue", "end", "suspend", "resume", "periodic"] as const;
const SUBSTATE = { running: 42, suspended: [43, 45], exiting: 50 };

export interface HookJob {
  id: string;
  runCount: number;
  stage: "starting" | "running" | "suspended" | "exiting";
  vnodes: string[];
  /** The CPUs that the job holds on each nid, or null if the server did not say what its vnodes are. */
  cpus: Map<number, number> | null;
  /** The caps that the job asked for, unless it has a `barredVnode`. */
  caps: Caps;
  /** A vnode that keeps the job from having the caps that it asked for, because its `power_provisioning` is off. */
  barredVnode: string | null;
}

export interface HookEvent {
  type: (typeof EVENTS)[number];
  host: string;
  /** When the hook began, by the wall clock. The event knows nothing of what has happened since. */
  atMs: number;
  deadlineMs: number;
  /** The jobs whose first node is this host: all of them in a periodic event, and otherwise only the event's own. */
  jobs: HookJob[];
  /** The jobs that the server lists on each of their vnodes. */
  onVnode: Map<string, Set<string>>;
  /** The jobs that the server lists on each nid, with each job's CPUs there. */
  onNid: Map<number, Map<string, number>>;
  /** The ids of the listed jobs that have yet to get through their prologue. */
  starting: Set<string>;
}

const Count = v.nullish(v.pipe(v.number(), v.integer()), null);
const Message = v.object({
  event: v.picklist(EVENTS),
  host: v.string(),
  atMs: v.number(),
  deadlineMs: v.number(),
  jobs: v.array(
    v.object({
      // The id is checked strictly, because it becomes part of a path.
      id: v.pipe(v.string(), v.regex(/^\d[\w.@[\]-]{0,239}$/, "expected the id of a job")),
      runCount: Count,
      substate: Count,
      execVnode: v.string(),
      pcapNode: Count,
      pcapAccelerator: Count,
    }),
  ),
  vnodes: v.record(
    v.string(),
    v.object({
      nid: v.nullable(v.string()),
      jobs: v.nullable(v.string()),
      powerProvisioning: v.optional(v.boolean(), true),
    }),
  ),
  starting: v.optional(v.array(v.string()), []),
});
type Message = v.InferOutput<typeof Message>;

function add<Key>(counts: Map<Key, number>, key: Key, count: number): void {
  counts.set(key, (counts.get(key) ?? 0) + count);
}

/**
 * Finds a job's vnodes, and its CPUs on each nid. Several vnodes can be parts of one node. A chunk without CPUs counts
 * as one CPU, as it does in a vnode's `jobs`.
 */
function placeOf(execVnode: string, known: Message["vnodes"]): Pick<HookJob, "vnodes" | "cpus"> {
  const vnodes = new Set<string>();
  const cpus = new Map<number, number>();
  for (const chunk of execVnode.replace(/[()]/g, "").split("+").filter(Boolean)) {
    const [name = ""] = chunk.split(":", 1);
    if (!Object.hasOwn(known, name)) return { vnodes: [], cpus: null };
    vnodes.add(name);
    const nid = nidFrom(known[name]?.nid ?? null);
    if (nid !== null) add(cpus, nid, Number(/:ncpus=(\d{1,9})/.exec(chunk)?.[1]) || 1);
  }
  return { vnodes: [...vnodes], cpus };
}

function listingOf(vnodes: Message["vnodes"]): Pick<HookEvent, "onVnode" | "onNid"> {
  const onVnode: HookEvent["onVnode"] = new Map();
  const onNid: HookEvent["onNid"] = new Map();
  for (const [name, vnode] of Object.entries(vnodes)) {
    const slots = (vnode.jobs?.match(/[^\s,]+/g) ?? []).map((slot) => slot.replace(/\/.*/, ""));
    onVnode.set(name, new Set(slots));
    const nid = nidFrom(vnode.nid);
    if (nid === null) continue;
    const cpus = onNid.get(nid) ?? new Map<string, number>();
    onNid.set(nid, cpus);
    for (const id of slots) add(cpus, id, 1);
  }
  return { onVnode, onNid };
}

function stageOf(substate: number | null): HookJob["stage"] {
  if (substate === null) return "running";
  if (substate < SUBSTATE.running) return "starting";
  if (SUBSTATE.suspended.includes(substate)) return "suspended";
  return substate >= SUBSTATE.exiting ? "exiting" : "running";
}

function jobOf(job: Message["jobs"][number], known: Message["vnodes"]): HookJob {
  const place = placeOf(job.execVnode, known);
  const asked = (watts: number | null): number | null => (watts !== null && watts > 0 ? watts : null);
  const caps = { nodeWatts: asked(job.pcapNode), accelWatts: asked(job.pcapAccelerator) };
  const isBarred = (name: string): boolean => known[name]?.nid !== null && !known[name]?.powerProvisioning;
  const barredVnode = ((caps.nodeWatts ?? caps.accelWatts) !== null && place.vnodes.find(isBarred)) || null;
  return {
    id: job.id,
    runCount: job.runCount ?? 0,
    stage: stageOf(job.substate),
    ...place,
    caps: barredVnode === null ? caps : { nodeWatts: null, accelWatts: null },
    barredVnode,
  };
}

function messageIn(text: string): Message {
  const refuse = (problem: string, cause?: unknown): JobgaugeError =>
    new JobgaugeError("INPUT_INVALID", `expected an event from power_hook.py: ${abbreviated(problem, 200)}`, { cause });
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw refuse(messageOf(cause), cause);
  }
  if (!v.is(v.object({ format: v.number() }), value)) throw refuse("it has no format");
  if (value.format > FORMAT) throw formatTooNew(`the hook sends format ${value.format}`, FORMAT);
  const { success, output, issues } = v.safeParse(Message, value, { abortEarly: true });
  if (!success) throw refuse(`${v.getDotPath(issues[0])}: ${issues[0].message}`);
  if (output.event !== "periodic" && output.jobs.length !== 1) throw refuse(`a ${output.event} event has one job`);
  return output;
}

/** Throws INPUT_INVALID or FORMAT_TOO_NEW. */
export function parseHookEvent(text: string): HookEvent {
  const { event, host, atMs, deadlineMs, jobs, vnodes, starting } = messageIn(text);
  return {
    type: event,
    host,
    atMs,
    deadlineMs,
    jobs: jobs.map((job) => jobOf(job, vnodes)),
    ...listingOf(vnodes),
    starting: new Set(starting),
  };
}
