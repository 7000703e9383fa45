import { readdirSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { JobgaugeError, reasonOf } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import { formatCount } from "../../base/units.js";

/** The command waits while its inputs are counted. */
const MOST_FILES = 100_000;

/** Adds up files, and all that is in folders. Links are followed, and a file counts once. Throws BAD_OPTION. */
export function sizeOfInputs(paths: string[]): number {
  const seen = new Set<string>();
  const sizeOf = (path: string, stats: Stats | undefined): number => {
    // A folder may hold a link that leads nowhere.
    if (!stats || seen.has(`${stats.dev}:${stats.ino}`)) return 0;
    seen.add(`${stats.dev}:${stats.ino}`);
    if (seen.size > MOST_FILES) throw new Error(`there are more than ${formatCount(MOST_FILES)} files`);
    if (!stats.isDirectory()) return stats.size;
    return readdirSync(path)
      .map((name) => join(path, name))
      .reduce((sum, child) => sum + sizeOf(child, statSync(child, { throwIfNoEntry: false })), 0);
  };
  return paths.reduce((sum, path) => {
    try {
      const stats = statSync(path);
      if (!stats.isFile() && !stats.isDirectory()) throw new Error("it is neither a file nor a folder");
      return sum + sizeOf(path, stats);
    } catch (cause) {
      const message = `cannot find the size of the input ${printable(path)}: ${reasonOf(cause)}`;
      throw new JobgaugeError("BAD_OPTION", message, { cause });
    }
  }, 0);
}
