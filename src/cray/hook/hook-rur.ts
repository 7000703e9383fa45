// The hook's stage that takes RUR (Cray's Resource Utilization Reporting) into the ledger. Energy is kept by
// application id (apid), so a file can be read any number of times.
import { setTimeout as pause } from "node:timers/promises";
import { messageOf } from "../../base/errors.js";
import type { RurFile } from "../rur/spool.js";
import type { HookContext } from "./context.js";
import type { HookEvent } from "./event.js";
import { bill } from "./hook-energy.js";
import { isFinished, type Ledger, type Run, runFinder } from "./ledger.js";
import { describeFigure, figuresIn } from "./run-energy.js";

const POLL_MS = 50;

/**
 * Waits until the job's RUR file has stopped changing. The file has to be a recent one, or an earlier application's
 * records would end the wait for the last one's.
 */
async function waitForRur(context: HookContext, { id, changedAtMs }: Run): Promise<void> {
  const { event, spool, setup } = context;
  const { rurWaitMs } = setup.settings;
  // The wait is counted from the run's end, so that an epilogue that comes twice does not wait twice.
  const deadline = performance.now() + Math.min(changedAtMs + rurWaitMs - setup.now(), context.allowanceMs());
  for (let last: string | undefined; performance.now() < deadline; await pause(POLL_MS)) {
    const found = spool.stat(id, "rur");
    if (found && found.stamp === last && found.writtenAtMs >= event.atMs - rurWaitMs) return;
    last = found?.stamp;
  }
}

/**
 * Returns the runs that the spool's RUR files are for: each job's last finished run, unless the job is running again.
 */
function awaitingRur({ runs }: Ledger, { type, host, jobs }: HookEvent): Run[] {
  const concerned = runs.filter((run) => run.host === host && (type === "periodic" || run.id === jobs[0]?.id));
  // A file that is there as a new run starts belongs to the run before.
  const candidates = type === "prologue" ? concerned.filter(isFinished) : concerned;
  return [...new Map(candidates.map((run) => [run.id, run])).values()].filter(isFinished);
}

function absorb(ledger: Ledger, run: Run, { stamp, apids, problems }: RurFile): string[] {
  const others = ledger.runs.filter((other) => other.id === run.id && other !== run);
  const known = run.rur?.apids ?? {};
  const lines: string[] = [];
  for (const [apid, joules] of apids) {
    if (joules <= (known[apid] ?? -1) || others.some(({ rur }) => rur?.apids[apid] !== undefined)) continue;
    known[apid] = joules;
    lines.push(`RUR: apid ${apid} used ${joules} J`);
  }
  if (Object.keys(known).length === 0) lines.push("RUR has no energy for it");
  run.rur = { apids: known, damaged: problems.length > 0, stamp };
  return [...lines, ...problems, ...(problems.length > 0 ? ["its RUR file is left in the spool"] : [])];
}

/**
 * Reads the RUR files that have changed, by the serial of their run. A file that cannot be used counts as damaged, and
 * so is reported once and never deleted.
 */
async function readChanged({ spool }: HookContext, runs: Run[]): Promise<Map<number, RurFile>> {
  const files = new Map<number, RurFile>();
  for (const { id, serial, rur } of runs) {
    const stamp = spool.stat(id, "rur")?.stamp;
    if (stamp === undefined || stamp === rur?.stamp) continue;
    const file = await spool.rur(id).catch((error) => ({ stamp, apids: new Map(), problems: [messageOf(error)] }));
    if (file) files.set(serial, file);
  }
  return files;
}

export async function takeRur(context: HookContext): Promise<void> {
  const { event, job, spool, ledger: hookLedger } = context;
  const isEpilogue = event.type === "epilogue";
  let latest = hookLedger.read();
  const own = job && runFinder(latest)(job);
  if (isEpilogue && own && !own.shared) await waitForRur(context, own);

  const files = await readChanged(context, awaitingRur(latest, event));
  if (files.size > 0 || isEpilogue) {
    latest = await hookLedger.update(context.allowanceMs(), (ledger) => {
      for (const run of ledger.runs) {
        const file = files.get(run.serial);
        if (!file) continue;
        const before = figuresIn(ledger)(run).joules;
        for (const line of absorb(ledger, run, file)) context.log(line, run.id);
        const figure = figuresIn(ledger)(run);
        if (isEpilogue || figure.joules === before) continue;
        context.log(`RUR came too late for PBS; the ledger now has ${describeFigure(figure, false)}`, run.id);
      }
      bill(context, ledger);
      return ledger;
    });
  }
  // No file is deleted during the epilogue, when RUR may still be writing, or before the ledger is on the disk.
  if (isEpilogue || !hookLedger.isSafe) return;
  for (const { id, rur } of awaitingRur(latest, event)) if (rur && !rur.damaged) spool.remove(id, "rur", rur.stamp);
}
