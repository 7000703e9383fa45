// The nodes' states, and switching them on and off. capmc only queues a switch.
//
//   {"e": 0, "err_msg": "", "ready": [13, 12], "off": [14]}
import * as v from "valibot";
import { formatSeconds } from "../../base/units.js";
import { ask, type Capmc, pause, tell } from "./capmc.js";
import { failEach, type NidError, type NodeResults, outcomeOf, without } from "./outcome.js";

export const MAX_WAIT_MS = 86_400_000;
const POLL_MS = { first: 250, longest: 10_000 };
const SWITCHES = { on: { applet: "node_on", goal: "ready" }, off: { applet: "node_off", goal: "off" } };

export interface NodeState {
  nid: number;
  /**
   * The state is ready, on, off, halt, standby, disabled or diag. After a switch that was not waited for, it is queued.
   */
  state: string;
}

const Nids = v.array(v.number());

export async function readStates(capmc: Capmc, nids: number[]): Promise<NodeResults<NodeState>> {
  const { replies, errors } = await ask(capmc, "node_status", nids);
  const nodes = replies
    .flatMap((reply) => Object.entries(reply))
    .flatMap(([state, list]) => (v.is(Nids, list) ? list.map((nid) => ({ nid, state })) : []));
  return outcomeOf(nids, nodes, errors);
}

/**
 * Waits for nodes to reach `goal`, and returns an error for each that does not. A poll that fails is tried again,
 * because capmc is at its busiest while nodes boot.
 */
async function waitFor(capmc: Capmc, nids: number[], goal: string, waitMs: number): Promise<NidError[]> {
  const deadline = performance.now() + waitMs;
  for (let pending = nids, delayMs = POLL_MS.first; ; delayMs = Math.min(2 * delayMs, POLL_MS.longest)) {
    const { nodes, errors } = await readStates(capmc, pending).catch(failEach(pending));
    const others = nodes.filter(({ state }) => state !== goal);
    pending = [...others, ...errors].map(({ nid }) => nid);
    const leftMs = deadline - performance.now();
    if (pending.length === 0 || leftMs <= 0) {
      const late = `not ${goal} after ${formatSeconds(waitMs / 1000)}`;
      return [
        ...others.map(({ nid, state }) => ({ nid, code: null, message: `${late}, but ${state}` })),
        ...errors.map((error) => ({ ...error, message: `${late}: ${error.message}` })),
      ];
    }
    await pause(capmc, Math.min(delayMs, leftMs));
  }
}

/** Switches nodes on or off. With `waitMs`, a node that has not reached its state by then is an error. */
export async function switchNodes(
  capmc: Capmc,
  nids: number[],
  way: "on" | "off",
  waitMs: number | null,
): Promise<NodeResults<NodeState>> {
  const { applet, goal } = SWITCHES[way];
  const { errors } = await tell(capmc, applet, nids);
  const queued = without(nids, errors);
  const waits = waitMs !== null && !capmc.dryRun && queued.length > 0;
  const late = waits ? await waitFor(capmc, queued, goal, waitMs) : [];
  const nodes = queued.map((nid) => ({ nid, state: waits ? goal : "queued" }));
  return outcomeOf(nids, nodes, [...errors, ...late]);
}
