// The ledger as one event sees it. If it cannot be read or written, the event goes on in memory: the job still gets
// its figure and loses its cap, and only the deleting of spool files has to wait.

import { type Store, storeIn } from "../store.js";
import { LEDGER, type Ledger } from "./ledger.js";

export class HookLedger {
  readonly #store: Store<Ledger>;
  readonly #dryRun: boolean;
  readonly #complain: (error: unknown) => void;
  #unsaved: Ledger | null = null;

  constructor(stateDir: string, dryRun: boolean, complain: (error: unknown) => void) {
    this.#store = storeIn(stateDir, LEDGER, dryRun);
    this.#dryRun = dryRun;
    this.#complain = complain;
  }

  /** Whether all that `read` gives is on the disk. */
  get isSafe(): boolean {
    return this.#unsaved === null && !this.#dryRun;
  }

  /** Returns the ledger as it stands now, with what other events have entered. */
  read(): Ledger {
    try {
      return this.#unsaved ?? this.#store.peek();
    } catch (error) {
      this.#complain(error);
      return (this.#unsaved = LEDGER.empty());
    }
  }

  async update<T>(waitMs: number, change: (ledger: Ledger) => T): Promise<T> {
    let made: { result: T } | undefined;
    if (this.#unsaved === null) {
      try {
        await this.#store.locked(waitMs, (ledger, save) => {
          made = { result: change(ledger) };
          this.#unsaved = ledger;
          save();
          if (!this.#dryRun) this.#unsaved = null;
        });
      } catch (error) {
        this.#complain(error);
      }
    }
    return made ? made.result : change((this.#unsaved = this.read()));
  }
}
