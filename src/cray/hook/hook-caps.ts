// The hook's stage that sets and restores caps.
import { messageOf } from "../../base/errors.js";
import { CONTROLS } from "../capmc/caps.js";
import { groupNids, nameNids, parseNids } from "../capmc/nids.js";
import { storeIn } from "../store.js";
import { keepCaps } from "./cap-keeper.js";
import { CAPS, type CapJournal, inheritedRecord, wantedCapsIn } from "./cap-plan.js";
import type { HookContext } from "./context.js";
import type { Ledger, Run } from "./ledger.js";

const asksForCaps = ({ caps }: Run): boolean => CONTROLS.some((control) => caps[control] !== null);

/**
 * Takes over the caps that OpenPBS's own module set. A job's `.energy` file is the only sign of such a cap, so it is
 * deleted only once the cap is on record.
 */
function takeOver(
  { event, spool, ledger: hookLedger }: HookContext,
  ledger: Ledger,
  journal: CapJournal,
  save: () => boolean,
): void {
  const runs = ledger.runs.filter((run) => run.inherited && run.host === event.host && spool.stat(run.id, "energy"));
  if (runs.length === 0) return;
  const recorded = new Set(journal.nodes.map(({ nid }) => nid));
  for (const { id, nids, caps } of runs.filter(asksForCaps)) {
    for (const nid of parseNids(nids).filter((each) => !recorded.has(each))) {
      journal.nodes.push(inheritedRecord(nid, { job: id, caps }));
      recorded.add(nid);
    }
  }
  if (save() && hookLedger.isSafe) for (const { id } of runs) spool.remove(id, "energy");
}

export async function reconcileCaps(context: HookContext): Promise<void> {
  const { event, job, capmc, setup } = context;
  if (event.type === "prologue" && job?.barredVnode) {
    context.log(`not capped, because power_provisioning is off on the vnode ${job.barredVnode}`);
  }
  const lines: { job: string; nid: number; text: string }[] = [];
  await storeIn(context.stateDir, CAPS, setup.dryRun).locked(context.allowanceMs(), async (journal, write) => {
    const save = (): boolean => {
      try {
        write();
        return true;
      } catch (error) {
        context.log(`${messageOf(error)}; no cap is set until it can be recorded`);
        return false;
      }
    };
    // The ledger is read under the lock, so that whichever event comes last acts on the latest state.
    const ledger = context.ledger.read();
    await context.attempt(() => takeOver(context, ledger, journal, save));
    const wantedByNid = wantedCapsIn(ledger);
    const run = ledger.runs.findLast(({ id }) => id === job?.id);
    if (event.type === "prologue" && run && asksForCaps(run) && !run.nodes.some(({ nid }) => wantedByNid.has(nid))) {
      context.log("not capped while it shares a node with another job");
    }
    const own = new Set(run ? parseNids(run.nids) : []);
    const holders = new Set(ledger.runs.filter(({ state }) => state === "running").map(({ id }) => id));
    if (job && event.type === "epilogue") holders.add(job.id);
    await keepCaps(journal, {
      capmc,
      wantedByNid,
      retries: (nid) => !job || own.has(nid),
      holdsNodes: (id) => holders.has(id),
      now: setup.now,
      save,
      log: (id, nid, text) => lines.push({ job: id, nid, text }),
    });
  });
  for (const { first, nids } of groupNids(lines, (line) => `${line.job} ${line.text}`)) {
    context.log(`${nameNids(nids)}: ${first.text}`, first.job);
  }
}
