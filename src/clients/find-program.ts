import { delimiter, isAbsolute } from "node:path";
import which from "which";

/** Returns the full path of a program on PATH or else in `moreFolders`, or null. cron and systemd set a short PATH. */
export function findProgram(name: string, environment: NodeJS.ProcessEnv, moreFolders: string[]): string | null {
  // A relative or empty entry of PATH would have root run whatever a user has left in the current folder.
  const folders = [...(environment.PATH ?? "").split(delimiter), ...moreFolders].filter(isAbsolute);
  return folders.length > 0 ? which.sync(name, { path: folders.join(delimiter), nothrow: true }) : null;
}
