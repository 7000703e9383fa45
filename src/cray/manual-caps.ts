// Caps set by hand. Each node's earlier cap is written down first, so that `uncap` can put it back.
import * as v from "valibot";
import type { Capmc } from "./capmc/capmc.js";
import { type CapChange, Caps, capsBy, changeCaps, planCaps, readCaps, sameCaps } from "./capmc/caps.js";
import type { NodeResults } from "./capmc/outcome.js";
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
    return changeCaps(capmc, plan);
  });
}

/** Puts back the controls that `cap` changed. A node that `cap` did not set is left with no cap. */
export function uncapByHand(capmc: Capmc, stateDir: string, nids: number[]): Promise<NodeResults<CapChange>> {
  return storeIn(stateDir, MANUAL_CAPS, capmc.dryRun).locked(LOCK_WAIT_MS, async (journal, save) => {
    const records = new Map(journal.nodes.map((record) => [record.nid, record]));
    const { nodes, errors } = await readCaps(capmc, nids);
    const changes = nodes.map(({ nid, ...found }) => {
      const record = records.get(nid);
      const target = capsBy((control) => {
        if (found[control] === null) return null;
        if (!record) return 0;
        const wasChanged = record.ours.some((caps) => caps[control] !== record.earlier[control]);
        return wasChanged ? (record.earlier[control] ?? 0) : found[control];
      });
      return { nid, ...target, earlier: found };
    });
    const outcome = await changeCaps(capmc, { nodes: changes, errors });
    // After a failure every record is kept, so that running the same command again does not clear the caps that it has
    // restored.
    if (outcome.errors.length === 0) {
      for (const nid of nids) records.delete(nid);
      journal.nodes = [...records.values()];
      save();
    }
    return outcome;
  });
}
