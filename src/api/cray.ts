// `jobgauge/cray`. All of it must keep working in every later release.

import { chunksOf } from "../base/files/input.js";
import { check, checkOptions, FUNCTION, isText, type Rule, SIGNAL } from "../base/settings/check-options.js";
import { BOOLEAN, PATH, wholeNumber } from "../base/settings/kinds.js";
import { type Optional, settingsFromOptions } from "../base/settings/setting.js";
import { capmcRunner } from "../cray/capmc/capmc.js";
import { type CapChange, changeCaps, MAX_WATTS, type NodeCaps, planCaps, readCaps } from "../cray/capmc/caps.js";
import { type CounterTotal, readCounters, totalOf } from "../cray/capmc/counters.js";
import * as nidLists from "../cray/capmc/nids.js";
import { MAX_WAIT_MS, type NodeState, readStates, switchNodes } from "../cray/capmc/node-power.js";
import type { NodeResults } from "../cray/capmc/outcome.js";
import { type Ramp, ramp } from "../cray/capmc/ramp.js";
import { type RurEvent, rurBatches } from "../cray/rur/rur.js";
import { CAPMC_SETTINGS, type CapmcSettings, RAMP_SETTINGS, type RampSettings } from "../cray/settings.js";

export type { NidError } from "../cray/capmc/outcome.js";
export type { RurRecord } from "../cray/rur/rur-line.js";
export type { CapChange, CounterTotal as Energy, NodeCaps, NodeResults as Outcome, NodeState, Ramp, RurEvent };

/** Nodes are named as capmc spells them, such as "3-5,9", or by an array of numbers. An empty list is refused. */
export type Nids = string | readonly number[];

export interface CapmcOptions extends Optional<CapmcSettings> {
  /** In a dry run the client makes queries, and only logs the changes. */
  dryRun?: boolean | undefined;
  signal?: AbortSignal | undefined;
  /** This function is told of each call. */
  log?: ((line: string) => void) | undefined;
}

export interface RampOptions extends Optional<RampSettings> {}

/** A method rejects only if its request fails as a whole. A node's own failure is in the result's `errors`. */
export interface CapmcClient {
  energy(nids: Nids): Promise<CounterTotal>;
  status(nids: Nids): Promise<NodeResults<NodeState>>;
  caps(nids: Nids): Promise<NodeResults<NodeCaps>>;
  /** A control that is left out stays as it is, and 0 is no cap. */
  setCaps(
    nids: Nids,
    caps: { nodeWatts?: number | undefined; accelWatts?: number | undefined },
  ): Promise<NodeResults<CapChange>>;
  /** Sets each node to exactly these caps, such as those that `caps` gave before a change. */
  restoreCaps(nodes: readonly NodeCaps[]): Promise<NodeResults<NodeCaps>>;
  /** Without `waitMs`, the switch is only queued. */
  on(nids: Nids, options?: { waitMs?: number | undefined }): Promise<NodeResults<NodeState>>;
  off(nids: Nids, options?: { waitMs?: number | undefined }): Promise<NodeResults<NodeState>>;
  rampDown(nids: Nids, options?: RampOptions): Promise<NodeResults<Ramp>>;
  rampUp(nids: Nids, options?: RampOptions): Promise<NodeResults<Ramp>>;
}

const WATTS = wholeNumber(0, MAX_WATTS, "a whole number of watts");
const NID_ARRAY: Rule = {
  expected: `an array of up to ${nidLists.MAX_NIDS} nids`,
  accepts: (value) =>
    Array.isArray(value) && value.length <= nidLists.MAX_NIDS && Array.from(value).every(nidLists.isNid),
};
const NODE_CAPS: Rule = {
  expected: "an array of { nid, nodeWatts, accelWatts } that is not empty",
  accepts: (value) =>
    Array.isArray(value) &&
    value.length > 0 &&
    value.every(
      (node) =>
        nidLists.isNid(node?.nid) &&
        [node.nodeWatts, node.accelWatts].every((watts) => watts === null || WATTS.accepts(watts)),
    ),
};

/** Reads a list such as "3-5,9". The result is in order, and has each nid once. */
export function parseNids(text: string): number[] {
  check("text", text, { expected: "a string", accepts: isText });
  return nidLists.parseNids(text);
}

export function formatNids(nids: readonly number[]): string {
  check("nids", nids, NID_ARRAY);
  if (nids.length === 0) throw nidLists.noNids();
  return nidLists.formatNids(nids);
}

const listOf = (nids: Nids): number[] => parseNids(typeof nids === "string" ? nids : formatNids(nids));

export function createCapmc(options: CapmcOptions = {}): CapmcClient {
  const settings = settingsFromOptions(options, CAPMC_SETTINGS, { dryRun: BOOLEAN, signal: SIGNAL, log: FUNCTION });
  const { dryRun, signal, log } = options;
  const capmc = { run: capmcRunner(settings, signal), tries: settings.tries, dryRun, signal, log };

  const switching =
    (way: "on" | "off"): CapmcClient["on"] =>
    async (nids, given = {}) => {
      checkOptions(given, { waitMs: wholeNumber(0, MAX_WAIT_MS, "whole milliseconds, up to a day") });
      return switchNodes(capmc, listOf(nids), way, given.waitMs ?? null);
    };
  const ramping =
    (way: "down" | "up"): CapmcClient["rampUp"] =>
    async (nids, given = {}) =>
      ramp(capmc, listOf(nids), way, settingsFromOptions(given, RAMP_SETTINGS));
  return {
    energy: async (nids) => totalOf(await readCounters(capmc, listOf(nids))),
    status: async (nids) => readStates(capmc, listOf(nids)),
    caps: async (nids) => readCaps(capmc, listOf(nids)),
    async setCaps(nids, caps) {
      checkOptions(caps, { nodeWatts: WATTS, accelWatts: WATTS });
      const { nodeWatts = null, accelWatts = null } = caps;
      check("caps", caps, { expected: "nodeWatts or accelWatts", accepts: () => (nodeWatts ?? accelWatts) !== null });
      return changeCaps(capmc, await planCaps(capmc, listOf(nids), { nodeWatts, accelWatts }));
    },
    async restoreCaps(nodes) {
      check("nodes", nodes, NODE_CAPS);
      return changeCaps(capmc, { nodes: [...nodes], errors: [] });
    },
    on: switching("on"),
    off: switching("off"),
    rampDown: ramping("down"),
    rampUp: ramping("up"),
  };
}

async function* flatten(batches: AsyncIterable<Iterable<RurEvent>>): AsyncGenerator<RurEvent, void> {
  for await (const events of batches) for (const event of events) yield event;
}

/** Reads RUR as a stream. A bad line is an event like any other, and the last event has the total. */
export function readRur(source: string | AsyncIterable<Uint8Array | string>): AsyncGenerator<RurEvent, void> {
  check("source", source, {
    expected: "a path, or a stream",
    accepts: (value) => PATH.accepts(value) || Symbol.asyncIterator in Object(value),
  });
  return flatten(rurBatches(typeof source === "string" ? chunksOf(source) : source));
}
