// The memory policy with all that it holds open: the state folder, the server and the mail.
import { claimStateFolder } from "../../base/files/state-folder.js";
import { programRunner } from "../../clients/pbs/commands.js";
import { detectServer } from "../../clients/pbs/detect.js";
import type { Server } from "../../clients/pbs/server.js";
import type { PbsSettings } from "../../clients/pbs/settings.js";
import type { Notifier } from "../mail.js";
import { deliver } from "./outbox.js";
import type { Outcome } from "./outcome.js";
import { runPass } from "./pass.js";
import { PolicyState } from "./policy-state.js";
import { policyJournal } from "./records.js";
import type { PolicySettings } from "./settings.js";
import { type Suspensions, suspensionsFile } from "./suspensions.js";

export interface Listeners {
  report: (outcome: Outcome) => void;
  warn: (line: string) => void;
  /** Gets each command that is run. */
  trace: (line: string) => void;
}

export interface PolicyEnvironment extends Omit<Listeners, "trace"> {
  connect: () => Promise<Server>;
  openState: () => PolicyState;
  readSuspensions: () => Suspensions;
  notify: Notifier;
  release: () => void;
}

export class MemoryPolicy {
  readonly #settings: PolicySettings;
  readonly #environment: PolicyEnvironment;
  #state: PolicyState;
  #server: Server | null = null;

  constructor(settings: PolicySettings, environment: PolicyEnvironment) {
    this.#settings = settings;
    this.#environment = environment;
    this.#state = environment.openState();
  }

  /**
   * Locks the state folder, except in a dry run, which can therefore be made beside the daemon. Throws STATE_LOCKED,
   * STATE_UNUSABLE or FORMAT_TOO_NEW.
   */
  static async open(
    settings: PolicySettings,
    pbs: PbsSettings,
    notify: Notifier,
    listeners: Listeners,
  ): Promise<MemoryPolicy> {
    const folder = settings.dryRun ? null : await claimStateFolder(settings.stateDir);
    try {
      return new MemoryPolicy(settings, {
        ...listeners,
        connect: () => detectServer(programRunner(pbs, listeners.trace), pbs.timeoutMs),
        openState: () => new PolicyState(policyJournal(settings.stateDir), Date.now),
        readSuspensions: () => suspensionsFile(settings.stateDir).read() ?? [],
        notify,
        release: () => folder?.release(),
      });
    } catch (error) {
      folder?.release();
      throw error;
    }
  }

  /** How many passes in a row have failed, counting those of earlier processes. */
  get failedPasses(): number {
    return this.#state.failedPasses;
  }

  async pass(signal?: AbortSignal): Promise<void> {
    const settings = this.#settings;
    const { report, warn, notify, connect, openState, readSuspensions } = this.#environment;
    if (settings.dryRun) this.#state = openState();
    const state = this.#state;
    try {
      this.#server ??= await connect();
      await runPass({ server: this.#server, state, settings, readSuspensions, report, warn, signal });
      state.failedPasses = 0;
    } catch (error) {
      state.failedPasses++;
      throw error;
    } finally {
      if (!settings.dryRun) {
        state.save();
        const waiting = state.outbox.length;
        await deliver(state, notify, warn, signal);
        if (waiting > 0) state.save();
      }
    }
  }

  close(): void {
    this.#environment.release();
  }
}
