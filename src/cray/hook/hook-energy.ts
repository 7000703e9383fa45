// The hook's stages that read the counters, charge the jobs, and tell PBS.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Counter, readCounters } from "../capmc/counters.js";
import { distinct } from "../capmc/nids.js";
import { blame, describeErrors, type Outcome } from "../capmc/outcome.js";
import { enter } from "./charging.js";
import type { Handling } from "./context.js";
import { isFinished, type Ledger, runFinder } from "./ledger.js";
import { describeFigure, figuresIn, JOULES_PER_KWH } from "./run-energy.js";
import { hasBegun, nidsToRead } from "./runs.js";

async function readAllCounters(handling: Handling, ledger: Ledger): Promise<Outcome<Counter>> {
  const wanted = nidsToRead(ledger, handling.event);
  const nids = distinct([...wanted.values()].flat());
  if (nids.length === 0) return { nodes: [], errors: [] };
  const counters = await readCounters(handling.capmc, nids).catch(blame(nids));
  const errors = new Map(counters.errors.map((error) => [error.nid, error]));
  for (const [id, own] of wanted) {
    const lines = describeErrors(own.flatMap((nid) => errors.get(nid) ?? []));
    for (const line of lines) handling.log(`no energy counter for ${line}`, id);
  }
  return counters;
}

async function readEnergyFiles(handling: Handling, ledger: Ledger): Promise<Map<string, number>> {
  const { event, spool } = handling;
  const find = runFinder(ledger);
  const found = new Map<string, number>();
  for (const { id } of event.jobs.filter((job) => hasBegun(event, job) && !find(job))) {
    const joules = await handling.attempt(() => spool.startJoules(id), id);
    if (joules !== null) found.set(id, joules);
  }
  return found;
}

/** Notes the figure that PBS is given. Only in the epilogue, because PBS takes no notice of a later one. */
export function bill({ event, job }: Handling, ledger: Ledger): void {
  const run = job && event.type === "epilogue" ? runFinder(ledger)(job) : undefined;
  if (run) run.billedJoules = figuresIn(ledger)(run).joules;
}

export async function charge(handling: Handling): Promise<void> {
  const { folders, settings, now } = handling.setup;
  // Both before the lock is taken, so that a slow capmc holds up no other job's event.
  const unlocked = handling.ledger.read();
  const inheritedJoules = await readEnergyFiles(handling, unlocked);
  const counters = await readAllCounters(handling, unlocked);

  const isHere = (id: string): boolean => existsSync(join(folders.momHome, "mom_priv", "jobs", `${id}.JB`));
  const notes = await handling.ledger.update(handling.allowanceMs(), (ledger) => {
    const facts = { event: handling.event, nowMs: now(), inheritedJoules, isHere };
    const entered = enter(ledger, facts, counters, settings.keepMs);
    bill(handling, ledger);
    return entered;
  });
  for (const [id, text] of notes) handling.log(text, id);
}

/** From the ledger as it is now, so that a slow periodic event cannot undo an epilogue that overtook it. */
export function report(handling: Handling): void {
  const { type, jobs } = handling.event;
  if (type !== "periodic" && type !== "epilogue") return;
  const ledger = handling.ledger.read();
  const [find, figureOf] = [runFinder(ledger), figuresIn(ledger)];
  for (const run of jobs.flatMap((job) => find(job) ?? [])) {
    const joules = isFinished(run) ? run.billedJoules : figureOf(run).joules;
    if (joules !== null) handling.setup.answer({ job: run.id, energyKwh: joules / JOULES_PER_KWH });
  }
}

export function logFigure(handling: Handling): void {
  const ledger = handling.ledger.read();
  const run = handling.job && runFinder(ledger)(handling.job);
  if (run) handling.log(`energy: ${describeFigure(figuresIn(ledger)(run), run.shared)}`);
}
