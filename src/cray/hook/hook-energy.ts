// The hook's stages that read the counters, charge the jobs, and tell PBS.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Counter, readCounters } from "../capmc/counters.js";
import { distinct, groupNids } from "../capmc/nids.js";
import { describeErrors, failEach, type NodeResults } from "../capmc/outcome.js";
import { enter } from "./charging.js";
import type { HookContext } from "./context.js";
import { isFinished, type Ledger, runFinder } from "./ledger.js";
import { describeFigure, figuresIn, JOULES_PER_KWH } from "./run-energy.js";
import { hasBegun, nidsToRead } from "./runs.js";

async function readAllCounters(context: HookContext, ledger: Ledger): Promise<NodeResults<Counter>> {
  const wanted = nidsToRead(ledger, context.event);
  const nids = distinct([...wanted.values()].flat());
  // One bad nid can spoil a whole query, so the nids that failed last time are asked for apart.
  const behind = new Set(ledger.meters.filter((meter) => meter.behind).map(({ nid }) => nid));
  const parts = await Promise.all(
    groupNids(
      nids.map((nid) => ({ nid })),
      ({ nid }) => `${behind.has(nid)}`,
    ).map((part) => readCounters(context.capmc, part.nids).catch(failEach(part.nids))),
  );
  const counters = { nodes: parts.flatMap(({ nodes }) => nodes), errors: parts.flatMap(({ errors }) => errors) };
  const errors = new Map(counters.errors.map((error) => [error.nid, error]));
  for (const [id, own] of wanted) {
    const lines = describeErrors(own.flatMap((nid) => errors.get(nid) ?? []));
    for (const line of lines) context.log(`no energy counter for ${line}`, id);
  }
  return counters;
}

async function readEnergyFiles(context: HookContext, ledger: Ledger): Promise<Map<string, number>> {
  const { event, spool } = context;
  const find = runFinder(ledger);
  const found = new Map<string, number>();
  for (const { id } of event.jobs.filter((job) => hasBegun(event, job) && !find(job))) {
    const joules = await context.attempt(() => spool.startJoules(id), id);
    if (joules !== null) found.set(id, joules);
  }
  return found;
}

/**
 * Records the figure that PBS is given. It does so only in the epilogue, because PBS takes no notice of a later one.
 */
export function bill({ event, job }: HookContext, ledger: Ledger): void {
  const run = job && event.type === "epilogue" ? runFinder(ledger)(job) : undefined;
  if (run) run.billedJoules = figuresIn(ledger)(run).joules;
}

export async function charge(context: HookContext): Promise<void> {
  const { folders, settings, now } = context.setup;
  // The files and the counters are read before the lock is taken, so that a slow capmc holds up no other job's event.
  const unlocked = context.ledger.read();
  const inheritedJoules = await readEnergyFiles(context, unlocked);
  const counters = await readAllCounters(context, unlocked);

  const isHere = (id: string): boolean => existsSync(join(folders.momHome, "mom_priv", "jobs", `${id}.JB`));
  const notes = await context.ledger.update(context.allowanceMs(), (ledger) => {
    const facts = { event: context.event, nowMs: now(), inheritedJoules, isHere };
    const entered = enter(ledger, facts, counters, settings.keepMs);
    bill(context, ledger);
    return entered;
  });
  for (const [id, text] of notes) context.log(text, id);
}

/**
 * Gives PBS each job's energy. The ledger is read afresh, so that a slow periodic event cannot undo an epilogue that
 * overtook it.
 */
export function report(context: HookContext): void {
  const { type, jobs } = context.event;
  if (type !== "periodic" && type !== "epilogue") return;
  const ledger = context.ledger.read();
  const [find, figureOf] = [runFinder(ledger), figuresIn(ledger)];
  for (const run of jobs.flatMap((job) => find(job) ?? [])) {
    const joules = isFinished(run) ? run.billedJoules : figureOf(run).joules;
    if (joules !== null) context.setup.answer({ job: run.id, energyKwh: joules / JOULES_PER_KWH });
  }
}

export function logFigure(context: HookContext): void {
  const ledger = context.ledger.read();
  const run = context.job && runFinder(ledger)(context.job);
  if (run) context.log(`energy: ${describeFigure(figuresIn(ledger)(run), run.shared)}`);
}
