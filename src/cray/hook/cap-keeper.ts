// Brings the nodes' caps into line with the ledger. Every event does this, so each mends what an earlier one left
// undone.
import type { Capmc } from "../capmc/capmc.js";
import { type Caps, capsBy, describeCaps, readCapabilities, readCaps, sameCaps, writeCaps } from "../capmc/caps.js";
import { failEach, type NidError, type NodeResults } from "../capmc/outcome.js";
import {
  type CapJournal,
  type CapRecord,
  type CapStep,
  DOUBT_MS,
  hasRequestChanged,
  noteCovering,
  planStep,
  type WantedCaps,
} from "./cap-plan.js";
import { learnt, packRanges, unpackRanges } from "./known-ranges.js";

export interface CapPass {
  capmc: Capmc;
  wantedByNid: Map<number, WantedCaps>;
  /** Whether this event should try again where an earlier one failed. */
  retries: (nid: number) => boolean;
  /** Whether the job still has its nodes, so that no other job can have capped them. */
  holdsNodes: (job: string) => boolean;
  now: () => number;
  /** Saves the records, and returns false if they could not be written. */
  save: () => boolean;
  /** Adds a line about one node to the log of `job`. */
  log: (job: string, nid: number, text: string) => void;
}

async function byNid<Node extends { nid: number }>(
  nids: number[],
  read: (nids: number[]) => Promise<NodeResults<Node>>,
  complain: (error: NidError) => void,
): Promise<Map<number, Node>> {
  const { nodes, errors } = nids.length > 0 ? await read(nids).catch(failEach(nids)) : { nodes: [], errors: [] };
  errors.forEach(complain);
  return new Map(nodes.map((node) => [node.nid, node]));
}

const isCapping = ({ record, target }: CapStep): boolean => !sameCaps(target, record.earlier);
const isChange = ({ found, target }: CapStep): boolean => !sameCaps(found, target);

/** Records the caps that the node was `seen` with after a change. Returns whether the change took effect. */
function confirm(step: CapStep, seen: Caps, doubtBeforeMs: number): boolean {
  // A node may round a cap. Whatever value it made of ours is recorded as ours, so that it is taken off later.
  if (!sameCaps(seen, step.target) && (sameCaps(seen, step.found) || !isCapping(step))) return false;
  step.record.ours.push(capsBy((control) => seen[control]));
  step.record.doubtUntilMs = doubtBeforeMs;
  return true;
}

/**
 * Tidies the record of a node that has been `seen` as it should be. Returns whether there is nothing left to watch for.
 */
function conclude({ record, target }: CapStep, seen: Caps, nowMs: number): boolean {
  const { covered } = record;
  if (covered && (sameCaps(record.earlier, covered.earlier) || nowMs >= covered.untilMs)) record.covered = null;
  if (nowMs < record.doubtUntilMs) return false;
  record.ours = record.ours.slice(sameCaps(seen, target) ? -1 : -2);
  return record.covered === null;
}

export async function keepCaps(journal: CapJournal, pass: CapPass): Promise<void> {
  const { capmc, wantedByNid, retries, holdsNodes, now, save, log } = pass;
  const records = new Map<number, CapRecord>(journal.nodes.map((record) => [record.nid, record]));
  const due = [...new Set([...records.keys(), ...wantedByNid.keys()])].filter(
    (nid) => hasRequestChanged(records.get(nid), wantedByNid.get(nid)) || (!records.get(nid)?.settled && retries(nid)),
  );
  if (due.length === 0) return;
  const capabilities = unpackRanges(journal.ranges ?? [], now());
  const commit = (): boolean => {
    journal.nodes = [...records.values()];
    journal.ranges = packRanges(capabilities);
    return save();
  };
  const complain =
    (what: string) =>
    ({ nid, code, message }: NidError) => {
      const job = wantedByNid.get(nid)?.job ?? records.get(nid)?.job ?? "";
      log(job, nid, `cannot ${what}, and will try again: ${message}${code ? ` (e=${code})` : ""}`);
    };

  // The ranges are read first and saved at once, so that a pass which runs out of time leaves less for the next.
  const unknown = due.filter((nid) => wantedByNid.has(nid) && !capabilities.has(nid));
  const ranges = await byNid(unknown, (nids) => readCapabilities(capmc, nids), complain("read the range of caps"));
  const readAtMs = now();
  for (const [nid, range] of ranges) capabilities.set(nid, learnt(range, readAtMs));
  if (ranges.size > 0) commit();

  const found = await byNid(due, (nids) => readCaps(capmc, nids), complain("read the cap"));
  for (const [nid, caps] of found) {
    const record = records.get(nid);
    if (record && !holdsNodes(record.job)) noteCovering(record, caps, now());
  }
  const steps = [...found].map(([nid, caps]) =>
    planStep(caps, records.get(nid), wantedByNid.get(nid), capabilities.get(nid)),
  );
  const doubts = new Map(steps.map(({ record }) => [record.nid, record.doubtUntilMs]));
  for (const step of steps) {
    const { record, objections } = step;
    records.set(record.nid, record);
    if (isChange(step) && isCapping(step)) record.doubtUntilMs = now() + DOUBT_MS;
    for (const objection of objections) log(record.job, record.nid, `not capped as asked: ${objection}`);
  }

  // A cap that is not on record must not be set. Taking one off needs no record.
  const changes = steps.filter(isChange);
  const allowed = changes.some(isCapping) && !commit() ? changes.filter((step) => !isCapping(step)) : changes;
  const failures = await writeCaps(
    capmc,
    allowed.map(({ target }) => target),
  );
  if (capmc.dryRun) return;
  failures.forEach(complain("set the cap"));
  // A node that refuses a cap may have another range by now.
  for (const { nid, code } of failures) if (code !== null) capabilities.delete(nid);
  const failed = new Set(failures.map(({ nid }) => nid));
  const sent = allowed.map(({ record }) => record.nid).filter((nid) => !failed.has(nid));
  const seen = await byNid(sent, (nids) => readCaps(capmc, nids), complain("check the cap"));

  for (const step of steps) {
    const { record } = step;
    const { nid, job } = record;
    const caps = isChange(step) ? seen.get(nid) : step.found;
    if (!caps) continue;
    if (isChange(step)) {
      const took = confirm(step, caps, doubts.get(nid) ?? 0);
      const verb = !took
        ? "the change has not taken, and will be tried again; it has"
        : isCapping(step)
          ? "capped:"
          : "restored:";
      log(job, nid, `${verb} ${describeCaps(caps)}`);
      if (!took) continue;
    }
    const isSure = conclude(step, caps, now());
    if (record.asked) record.settled = capabilities.has(nid);
    else if (isSure) records.delete(nid);
  }
  commit();
}
