// A job's files in PBS_HOME/spool, where any user can write.
//
//   ID.energy   from OpenPBS's own module: the sum of the job's counters at its start
//   ID.rur      RUR's records, appended as each application ends
import { closeSync, fstatSync, lstatSync, readFileSync, type Stats, unlinkSync } from "node:fs";
import { join } from "node:path";
import { JobgaugeError } from "../../base/errors.js";
import { chunksOf } from "../../base/files/input.js";
import { openTrusted } from "../../base/files/trust.js";
import { abbreviated, printable } from "../../base/printable.js";
import { formatBytes, MiB } from "../../base/units.js";
import { rurBatches } from "./rur.js";

const MAX_ENERGY_BYTES = 64;
const MAX_RUR_BYTES = 128 * MiB;
const MAX_APIDS = 20_000;
const MAX_PROBLEMS = 10;

export interface RurFile {
  /** The stamp is text that changes whenever the file does. */
  stamp: string;
  apids: Map<number, number>;
  /** The first few problems that were met in the file. */
  problems: string[];
}

function stampOf({ ino, size, mtimeMs }: Stats): string {
  return `${ino}:${size}:${mtimeMs}`;
}

export class Spool {
  readonly #dir: string;

  constructor(pbsHome: string) {
    this.#dir = join(pbsHome, "spool");
  }

  pathOf(id: string, kind: "energy" | "rur"): string {
    return join(this.#dir, `${id}.${kind}`);
  }

  /**
   * Returns a file's stamp and time, or null if there is no file or as yet an empty one. It does not check that the
   * file can be trusted.
   */
  stat(id: string, kind: "energy" | "rur"): { stamp: string; writtenAtMs: number } | null {
    const status = lstatSync(this.pathOf(id, kind), { throwIfNoEntry: false });
    return status && (status.size > 0 || !status.isFile())
      ? { stamp: stampOf(status), writtenAtMs: status.mtimeMs }
      : null;
  }

  async #using<T>(
    path: string,
    mostBytes: number,
    use: (fd: number, status: Stats) => Promise<T> | T,
  ): Promise<T | null> {
    const fd = openTrusted(path);
    if (fd === null) return null;
    try {
      const status = fstatSync(fd);
      if (status.size <= mostBytes) return await use(fd, status);
      const limit = mostBytes < MiB ? `${mostBytes} bytes` : formatBytes(mostBytes);
      throw new JobgaugeError("INPUT_INVALID", printable(`${path}: it is over ${limit}`));
    } finally {
      closeSync(fd);
    }
  }

  /**
   * Reads a job's `.energy` file, or returns null if there is none. Throws INPUT_UNTRUSTED, INPUT_UNREADABLE or
   * INPUT_INVALID.
   */
  startJoules(id: string): Promise<number | null> {
    const path = this.pathOf(id, "energy");
    return this.#using(path, MAX_ENERGY_BYTES, (fd) => {
      const text = readFileSync(fd, "utf8").trim();
      if (/^\d+$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
      const message = `${printable(path)}: expected a whole number of joules, but found "${abbreviated(text, 40)}"`;
      throw new JobgaugeError("INPUT_INVALID", message);
    });
  }

  /** Reads a job's `.rur` file, or returns null if there is none. Throws as `startJoules` does. */
  rur(id: string): Promise<RurFile | null> {
    const path = this.pathOf(id, "rur");
    return this.#using(path, MAX_RUR_BYTES, async (fd, status) => {
      const apids = new Map<number, number>();
      const problems: string[] = [];
      const complain = (line: number, message: string): void => {
        if (problems.length < MAX_PROBLEMS) problems.push(`${path}, line ${line}: ${message}`);
      };
      for await (const events of rurBatches(chunksOf(fd, path))) {
        for (const event of events) {
          if (event.type === "problem") complain(event.line, event.message);
          if (event.type !== "record" || event.joules === null) continue;
          const { apid, line } = event.record;
          if (apids.size < MAX_APIDS || apids.has(apid)) apids.set(apid, Math.max(event.joules, apids.get(apid) ?? 0));
          else complain(line, `the job has more than ${MAX_APIDS} apids`);
        }
      }
      return { stamp: stampOf(status), apids, problems };
    });
  }

  /** Deletes a job's file. With `stamp`, it does so only if the file has not changed since. */
  remove(id: string, kind: "energy" | "rur", stamp?: string): void {
    const found = this.stat(id, kind);
    if (found && found.stamp === (stamp ?? found.stamp)) unlinkSync(this.pathOf(id, kind));
  }
}
