// What the stages of one hook event share.
import { messageOf } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import type { ProgramResult } from "../../base/program.js";
import type { PbsFolders } from "../../clients/pbs/conf.js";
import type { Capmc } from "../capmc/capmc.js";
import { Spool } from "../rur/spool.js";
import type { HookEvent, HookJob } from "./event.js";
import { HookLedger } from "./hook-ledger.js";
import { defaultStateDir, type PowerSettings } from "./settings.js";

/** A line for the log of a job or of the host, or a figure for a job's record. A later figure replaces an earlier. */
export type Answer = { job: string | null; log: string } | { job: string; energyKwh: number };

export interface HookSetup {
  folders: PbsFolders;
  settings: PowerSettings;
  runCapmc: (args: string[], timeoutMs: number) => Promise<ProgramResult>;
  tries: number;
  dryRun: boolean;
  now: () => number;
  answer: (answer: Answer) => void;
}

/**
 * A call to capmc may take this part of the time that is left, because a call that is cut off is wasted. The rest is
 * for saving what has been learnt.
 */
const CAPMC_PART = 0.9;

export class HookContext {
  readonly event: HookEvent;
  readonly setup: HookSetup;
  /** The job that the event is about. A periodic event has none. */
  readonly job: HookJob | undefined;
  readonly stateDir: string;
  readonly ledger: HookLedger;
  readonly spool: Spool;
  readonly capmc: Capmc;

  constructor(event: HookEvent, setup: HookSetup) {
    this.event = event;
    this.setup = setup;
    this.job = event.type === "periodic" ? undefined : event.jobs[0];
    this.stateDir = setup.settings.stateDir ?? defaultStateDir(setup.folders);
    this.ledger = new HookLedger(this.stateDir, setup.dryRun, (error) => this.log(messageOf(error)));
    this.spool = new Spool(setup.folders.home);
    this.capmc = {
      run: (args) => setup.runCapmc(args, this.#partOfTimeLeftMs(CAPMC_PART)),
      tries: setup.tries,
      dryRun: setup.dryRun,
      log: (line) => this.log(line),
    };
  }

  log(text: string, id = this.job?.id): void {
    this.setup.answer({ job: id ?? null, log: printable(text) });
  }

  /** Does `work`. If that fails, it logs the error and returns null. */
  async attempt<T>(work: () => Promise<T> | T, id = this.job?.id): Promise<T | null> {
    try {
      return await work();
    } catch (error) {
      this.log(messageOf(error), id);
      return null;
    }
  }

  /**
   * Returns how long the next wait for a lock or a file may take. That is half of the time that is left, so that no
   * wait starves those after it.
   */
  allowanceMs(): number {
    return this.#partOfTimeLeftMs(0.5);
  }

  #partOfTimeLeftMs(part: number): number {
    return Math.max(1, Math.floor((this.event.deadlineMs - this.setup.now()) * part));
  }
}
