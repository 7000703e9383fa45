// Caps set by hand. Each node's earlier cap is written down first, so that `uncap` can put it back.
import * as v from "valibot";
import type { Capmc } from "./capmc/capmc.js";
import { type CapChange, Caps, changeCaps, planCaps, readCaps, sameCaps, writeCaps } from "./capmc/caps.js";
import { failEach, type NodeResults, outcomeOf } from "./capmc/outcome.js";
import { adminCaps } from "./hook/cap-plan.js";
import { type Format, storeIn } from "./store.js";

const LOCK_WAIT_MS = 60_000;

const ManualCaps = v.object({ nodes: v.array(v.object({ nid: v.number(), earlier: Caps, ours: v.array(Caps) })) });
const MANUAL_CAPS: Format<v.InferOutput<typeof ManualCaps>> = {
  name: "manual-caps",
  version: 1,
  schema: ManualCaps,
  empty: () => ({ nodes: [] }),
};

export function capByHand(
  capmc: Capmc,
  stateDir: string,
  nids: number[],
  wanted: Caps,
): Promise<NodeResults<CapChange>> {
  return storeIn(stateDir, MANUAL_CAPS, capmc.dryRun).locked(LOCK_WAIT_MS, async (journal, save) => {
    const plan = await planCaps(capmc, nids, wanted);
    const records = new Map(journal.nodes.map((record) => [record.nid, record]));
    for (const { nid, earlier: found, ...target } of plan.nodes) {
      const record = records.get(nid);
      // If the request fails, the node keeps a cap that an earlier `cap` set.
      const kept = record?.ours.filter((caps) => sameCaps(caps, found)).slice(-1) ?? [];
      records.set(nid, { nid, earlier: adminCaps(found, record), ours: [...kept, target] });
    }
    journal.nodes = [...records.values()];
    save();
    const outcome = await changeCaps(capmc, plan);
    if (capmc.dryRun || outcome.nodes.length === 0) return outcome;

    // A node may round a cap. Whatever it has made of ours is recorded as ours, so that `uncap` takes it off.
    const foundOn = new Map(outcome.nodes.map(({ nid, earlier }) => [nid, earlier]));
    const sent = [...foundOn.keys()];
    for (const { nid, ...seen } of (await readCaps(capmc, sent).catch(failEach(sent))).nodes) {
      if (!sameCaps(seen, foundOn.get(nid) ?? seen)) records.get(nid)?.ours.push(seen);
    }
    save();
    return outcome;
  });
}

/** Puts back each control that still has a value which `cap` gave it. Any other value is somebody else's, and stays. */
export function uncapByHand(capmc: Capmc, stateDir: string, nids: number[]): Promise<NodeResults<CapChange>> {
  return storeIn(stateDir, MANUAL_CAPS, capmc.dryRun).locked(LOCK_WAIT_MS, async (journal, save) => {
    const records = new Map(journal.nodes.map((record) => [record.nid, record]));
    const { nodes, errors } = await readCaps(capmc, nids);
    const targets = nodes.map(({ nid, ...found }) => ({ nid, ...adminCaps(found, records.get(nid)), earlier: found }));
    const changes = targets.filter((target) => !sameCaps(target, target.earlier));
    const outcome = outcomeOf(nids, targets, [...errors, ...(await writeCaps(capmc, changes))]);
    // A record is kept while another cap covers ours, because a job's cap gives way to ours again when the job ends.
    for (const node of outcome.nodes) {
      if (sameCaps(node, records.get(node.nid)?.earlier ?? node)) records.delete(node.nid);
    }
    journal.nodes = [...records.values()];
    save();
    return outcome;
  });
}
