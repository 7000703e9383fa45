// A journal with a folder and a lock of its own. Hooks run side by side, so each holds a lock only while it must.
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type * as v from "valibot";
import { JobgaugeError } from "../base/errors.js";
import { journalAt } from "../base/files/journal.js";
import { claimStateFolder } from "../base/files/state-folder.js";
import { isTrusted } from "../base/files/trust.js";
import { printable } from "../base/printable.js";

export interface Format<State> {
  /** The file is NAME/NAME.json in the state folder. */
  name: string;
  version: number;
  schema: v.GenericSchema<unknown, State>;
  empty(): State;
}

export interface Store<State> {
  /**
   * Returns the state, which the caller must not change. It takes no lock, because the file is replaced whole. Throws
   * STATE_UNUSABLE or FORMAT_TOO_NEW.
   */
  peek(): State;
  /**
   * Calls `use` under the lock. `use` may change the state, and must call `save` after its last change. Throws as
   * `peek` does, or STATE_LOCKED.
   */
  locked<T>(waitMs: number, use: (state: State, save: () => void) => Promise<T> | T): Promise<T>;
}

/** Returns null if the file cannot be read. Reading it as a journal then says why. */
function bytesOf(path: string): Buffer | null {
  try {
    return readFileSync(path);
  } catch {
    return null;
  }
}

/** Opens a store in the state folder. In a dry run, nothing is made, locked or written. */
export function storeIn<State>(stateDir: string, format: Format<State>, dryRun = false): Store<State> {
  const dir = join(stateDir, format.name);
  const file = `${format.name}.json`;
  const journal = journalAt(join(dir, file), format.version, format.schema);

  function checkFolders(): void {
    for (const folder of [stateDir, dir]) {
      const status = statSync(folder, { throwIfNoEntry: false });
      if (status && !isTrusted(status)) {
        const message = `cannot keep state in ${folder}: another user owns it or can write to it`;
        throw new JobgaugeError("STATE_UNUSABLE", printable(message));
      }
    }
  }

  // The last state read is cached with its bytes, because parsing a large ledger costs far more than comparing them.
  let known: { bytes: Buffer | null; state: State } | null = null;

  function peek(): State {
    checkFolders();
    const bytes = bytesOf(join(dir, file));
    if (!bytes || !known?.bytes?.equals(bytes)) known = { bytes, state: journal.read() ?? format.empty() };
    return known.state;
  }

  /** Returns the state to a caller that will change it, and so drops it from the cache. */
  function take(): State {
    const state = peek();
    known = null;
    return state;
  }

  return {
    peek,
    async locked(waitMs, use) {
      if (dryRun) return use(take(), () => {});
      checkFolders();
      const folder = await claimStateFolder(dir, waitMs);
      try {
        // A writer that was killed may have left a temporary file behind.
        for (const name of readdirSync(dir)) {
          if (name.startsWith(file) && /^\.\d+$/.test(name.slice(file.length))) rmSync(join(dir, name));
        }
        const state = take();
        return await use(state, () => {
          known = null;
          journal.write(state);
          known = { bytes: bytesOf(join(dir, file)), state };
        });
      } finally {
        folder.release();
      }
    },
  };
}
