import { existsSync, readdirSync } from "node:fs";

/** Lists a folder in order. One that cannot be listed has no names. */
export function namesIn(dir: string): string[] {
  try {
    // The folder is often missing, and an exception costs more than a look.
    return existsSync(dir) ? readdirSync(dir).toSorted() : [];
  } catch {
    return [];
  }
}
