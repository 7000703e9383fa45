// State that must outlive a crash: one versioned JSON file, replaced whole. Write the intent here before changing
// anything outside, so that a restart can finish it or undo it.
import { closeSync, fsyncSync, openSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import * as v from "valibot";
import writeFileAtomic from "write-file-atomic";
import { errnoName, formatTooNew, JobgaugeError, reasonOf } from "../errors.js";
import { printable } from "../printable.js";

export interface Journal<State> {
  /** Gives null if nothing has been written. Throws STATE_UNUSABLE or FORMAT_TOO_NEW, and changes no file. */
  read(): State | null;
  /** Returns once it is on the disk. Throws STATE_UNUSABLE, and then the earlier state stands. */
  write(state: State): void;
}

const Envelope = v.object({ format: v.number(), state: v.unknown() });

function syncFolder(dir: string): void {
  const fd = openSync(dir, "r");
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

function checked<T>(schema: v.GenericSchema<unknown, T>, value: unknown): T {
  const { success, output, issues } = v.safeParse(schema, value, { abortEarly: true });
  if (!success) throw new Error(`${v.getDotPath(issues[0]) ?? "its content"}: ${issues[0].message}`);
  return output;
}

/** The caller holds the lock on the file's folder. */
export function journalAt<State>(
  path: string,
  format: number,
  schema: v.GenericSchema<unknown, State>,
): Journal<State> {
  const unusable = (verb: string, cause: unknown): JobgaugeError => {
    const remedy = errnoName(cause) ? "" : ". Mend it, or move it away to go on without what it held.";
    return new JobgaugeError("STATE_UNUSABLE", printable(`cannot ${verb} ${path}: ${reasonOf(cause)}${remedy}`), {
      cause,
    });
  };
  return {
    read() {
      let found: number;
      try {
        const envelope = checked(Envelope, JSON.parse(readFileSync(path, "utf8")));
        found = envelope.format;
        if (found <= format) return checked(schema, envelope.state);
      } catch (cause) {
        if (errnoName(cause) === "ENOENT") return null;
        throw unusable("read", cause);
      }
      throw formatTooNew(`${printable(path)} has format ${found}`, format);
    },
    write(state) {
      try {
        writeFileAtomic.sync(path, `${JSON.stringify({ format, state })}\n`, { mode: 0o600 });
        syncFolder(dirname(path));
      } catch (cause) {
        throw unusable("write", cause);
      }
    },
  };
}
