// Power caps, in watts. 0 is no cap. Setting one of a node's controls resets the other, so both are always sent.
//
//   {"nids": [{"nid": 14, "controls": [{"name": "node", "val": 400}, {"name": "accel", "val": 0}]}]}
//   {"groups": [{"supply": 450, "nids": [14], "controls": [{"name": "node", "min": 330, "max": 580}]}]}
//
// An EX may name its controls as the node's BMC does, such as "Node Power Control" and "Accelerator 0 Power Control".
import * as v from "valibot";
import { ask, type Capmc, checkReply, tell } from "./capmc.js";
import { groupNids } from "./nids.js";
import { failEach, type NidError, type NodeResults, outcomeOf, readEntries } from "./outcome.js";

export const MAX_WATTS = 1_000_000;

/** capmc's name for each control. */
const NAMES = { nodeWatts: "node", accelWatts: "accel" } as const;
export type Control = keyof typeof NAMES;
export const CONTROLS: Control[] = ["nodeWatts", "accelWatts"];
/** The names that a reply may give each control. A node's control for its CPUs or memory alone is neither. */
const REPLY_NAMES = { nodeWatts: /^(node|(node|system|chassis|server|hpe) power \w+)$/i, accelWatts: /^accel/i };

/**
 * A cap in watts for each control. It is null where a node has no such control, or where a request leaves the control
 * as it is.
 */
export type Caps = Record<Control, number | null>;

export interface NodeCaps extends Caps {
  nid: number;
}

export interface CapChange extends NodeCaps {
  earlier: Caps;
}

const Watts = v.pipe(v.number(), v.minValue(0));
export const Caps = v.object({ nodeWatts: v.nullable(Watts), accelWatts: v.nullable(Watts) });

/** The caps that a node can take. A `supplyWatts` or a `max` of 0 sets no bound. */
export const Ranges = v.object({
  supplyWatts: Watts,
  controls: v.array(v.object({ name: v.string(), min: Watts, max: Watts })),
});
export type Capabilities = v.InferOutput<typeof Ranges> & { nid: number };

const WattsOrNone = v.nullish(Watts, 0);
const Entry = v.object({ controls: v.array(v.object({ name: v.string(), val: WattsOrNone })) });
const Groups = v.object({
  groups: v.nullish(
    v.array(
      v.object({
        nids: v.array(v.number()),
        supply: WattsOrNone,
        controls: v.nullish(v.array(v.object({ name: v.string(), min: WattsOrNone, max: WattsOrNone })), []),
      }),
    ),
    [],
  ),
});

export function capsBy(watts: (control: Control) => number | null): Caps {
  return { nodeWatts: watts("nodeWatts"), accelWatts: watts("accelWatts") };
}

export function sameCaps(a: Caps, b: Caps): boolean {
  return CONTROLS.every((control) => (a[control] ?? 0) === (b[control] ?? 0));
}

/** Returns text such as "node 300 W, accel 150 W", or "no cap". */
export function describeCaps(caps: Caps): string {
  const set = CONTROLS.filter((control) => caps[control]);
  return set.map((control) => `${NAMES[control]} ${caps[control]} W`).join(", ") || "no cap";
}

function entriesFor<Entry extends { name: string }>(control: Control, entries: Entry[]): Entry[] {
  return entries.filter(({ name }) => REPLY_NAMES[control].test(name));
}

/** Returns the lowest of the bounds that are set, or 0 if none is. */
function tightest(bounds: number[]): number {
  return bounds.some(Boolean) ? Math.min(...bounds.filter(Boolean)) : 0;
}

export async function readCaps(capmc: Capmc, nids: number[]): Promise<NodeResults<NodeCaps>> {
  const { replies, errors } = await ask(capmc, "get_power_cap", nids);
  const read = readEntries(
    replies.flatMap((reply) => reply.nids),
    (entry) => {
      const { controls } = checkReply("get_power_cap", Entry, entry);
      // One request sets all of a node's accelerators alike, so the lowest of their caps stands for them all.
      const caps = capsBy((control) => {
        const values = entriesFor(control, controls).map(({ val }) => val);
        return values.length > 0 ? tightest(values) : null;
      });
      return { nid: entry.nid, ...caps };
    },
  );
  return outcomeOf(nids, read.nodes, [...read.errors, ...errors]);
}

export async function readCapabilities(capmc: Capmc, nids: number[]): Promise<NodeResults<Capabilities>> {
  const applet = "get_power_cap_capabilities";
  const { replies, errors } = await ask(capmc, applet, nids);
  const nodes = replies
    .flatMap((reply) => checkReply(applet, Groups, reply).groups)
    .flatMap(({ nids, supply, controls }) => nids.map((nid) => ({ nid, supplyWatts: supply, controls })));
  return outcomeOf(nids, nodes, errors);
}

/** Returns why the node cannot take this cap, or null if it can. */
export function objectionTo({ controls }: Capabilities, control: Control, watts: number): string | null {
  if (watts === 0) return null;
  const ranges = entriesFor(control, controls);
  if (ranges.length === 0) return `it has no ${NAMES[control]} cap to set`;
  const least = Math.max(...ranges.map(({ min }) => min));
  const most = tightest(ranges.map(({ max }) => max)) || MAX_WATTS;
  if (watts >= least && watts <= most) return null;
  return `its ${NAMES[control]} cap must be from ${least} to ${most} W, and not ${watts} W`;
}

/** Returns what the node will really be capped at, which is no more than its supply. */
export function clamped({ supplyWatts }: Capabilities, control: Control, watts: number): number {
  return control === "nodeWatts" ? Math.min(watts, supplyWatts || Infinity) : watts;
}

/** Reads the nodes, and works out what `wanted` would make of each. Changes nothing. */
export async function planCaps(capmc: Capmc, nids: number[], wanted: Caps): Promise<NodeResults<CapChange>> {
  const capabilities = await readCapabilities(capmc, nids);
  const current = await readCaps(capmc, nids);
  const earlierOf = new Map(current.nodes.map(({ nid, ...caps }) => [nid, caps]));
  const errors = [...capabilities.errors, ...current.errors];
  const changes: CapChange[] = [];
  for (const node of capabilities.nodes) {
    const earlier = earlierOf.get(node.nid);
    if (!earlier) continue;
    const message = CONTROLS.map((control) => objectionTo(node, control, wanted[control] ?? 0)).find(Boolean);
    if (message) errors.push({ nid: node.nid, code: null, message });
    const caps = capsBy((control) => {
      const watts = wanted[control];
      return watts === null || (watts === 0 && earlier[control] === null)
        ? earlier[control]
        : clamped(node, control, watts);
    });
    changes.push({ nid: node.nid, ...caps, earlier });
  }
  return outcomeOf(nids, changes, errors);
}

/**
 * Sets caps, with one request for each different pair of them. Returns an error for each nid that may not have been
 * set.
 */
export async function writeCaps(capmc: Capmc, nodes: NodeCaps[]): Promise<NidError[]> {
  const optionsOf = (caps: Caps): string =>
    CONTROLS.flatMap((control) => (caps[control] === null ? [] : [`--${NAMES[control]} ${caps[control]}`])).join(" ");
  let errors: NidError[] = [];
  for (const { key, nids } of groupNids(nodes, optionsOf)) {
    if (key === "") continue;
    errors = errors.concat((await tell(capmc, "set_power_cap", nids, key.split(" ")).catch(failEach(nids))).errors);
  }
  return errors;
}

/** Sets the caps of a plan such as `planCaps` makes, and adds any failures to the plan's errors. */
export async function changeCaps<Node extends NodeCaps>(
  capmc: Capmc,
  { nodes, errors }: NodeResults<Node>,
): Promise<NodeResults<Node>> {
  const nids = [...nodes, ...errors].map(({ nid }) => nid);
  return outcomeOf(nids, nodes, [...errors, ...(await writeCaps(capmc, nodes))]);
}
