// Walking nodes through their sleep-state limits, with random pauses so that the site's load moves gently.
//
//   {"nid": 12, "data": {"PWR_Attrs": [{"PWR_AttrValueCapabilities": [0, 1, 2], "PWR_ReturnCode": 0}], "PWR_ReturnCode": 0}}
import * as v from "valibot";
import { JobgaugeError } from "../../base/errors.js";
import type { RampSettings } from "../settings.js";
import { ask, type Capmc, checkReply, pause, tell } from "./capmc.js";
import { failEach, type NidError, type NodeResults, outcomeOf, readEntries } from "./outcome.js";

export interface Ramp {
  nid: number;
  /** The limits that the node was taken through, in order. */
  limits: number[];
}

const Limit = v.pipe(v.union([v.number(), v.pipe(v.string(), v.digits())]), v.transform(Number), v.integer());
const Code = v.nullish(v.number(), 0);
const Entry = v.object({
  data: v.object({
    PWR_ReturnCode: Code,
    PWR_Attrs: v.nullish(
      v.array(
        v.object({
          PWR_ReturnCode: Code,
          PWR_AttrValueCapabilities: v.nullish(v.pipe(v.array(Limit), v.maxLength(64)), []),
        }),
      ),
      [],
    ),
  }),
});

/** Gives a node's limits other than 0. The node and each attribute have a return code, and any but 0 is thrown. */
function limitsIn(applet: string, entry: unknown): number[] {
  const { data } = checkReply(applet, Entry, entry);
  const code = [data, ...data.PWR_Attrs].find(({ PWR_ReturnCode }) => PWR_ReturnCode !== 0)?.PWR_ReturnCode;
  if (code !== undefined) throw new JobgaugeError("REQUEST_REFUSED", `${applet} gave PWR_ReturnCode ${code}`);
  return (data.PWR_Attrs[0]?.PWR_AttrValueCapabilities ?? []).filter((limit) => limit !== 0);
}

async function walk(capmc: Capmc, { nid, limits }: Ramp, [least, most]: RampSettings["pauseMs"]): Promise<NidError[]> {
  const applet = "set_sleep_state_limit";
  if (limits.length === 0) return [{ nid, code: null, message: "it has no sleep-state limits" }];
  for (const [step, limit] of limits.entries()) {
    if (step > 0 && !capmc.dryRun) await pause(capmc, least + Math.random() * (most - least));
    const { replies, errors } = await tell(capmc, applet, [nid], ["--limit", `${limit}`]).catch(failEach([nid]));
    const entries = replies.flatMap((reply) => reply.nids).filter((entry) => entry.data !== undefined);
    const [error] = [...errors, ...readEntries(entries, (entry) => limitsIn(applet, entry)).errors];
    if (error) return [{ ...error, nid, message: `stopped before limit ${limit}: ${error.message}` }];
  }
  return [];
}

export async function ramp(
  capmc: Capmc,
  nids: number[],
  way: "down" | "up",
  { pauseMs, parallel }: RampSettings,
): Promise<NodeResults<Ramp>> {
  const applet = "get_sleep_state_limit_capabilities";
  const { replies, errors } = await ask(capmc, applet, nids);
  const read = readEntries(
    replies.flatMap((reply) => reply.nids),
    (entry) => {
      const limits = limitsIn(applet, entry);
      return { nid: entry.nid, limits: way === "down" ? limits : limits.toReversed() };
    },
  );
  const able = outcomeOf(nids, read.nodes, [...read.errors, ...errors]);
  const { default: limitTo } = await import("p-limit");
  const stopped = await limitTo(parallel).map(able.nodes, (node) => walk(capmc, node, pauseMs));
  return outcomeOf(nids, able.nodes, [...able.errors, ...stopped.flat()]);
}
