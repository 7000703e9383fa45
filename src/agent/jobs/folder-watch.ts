import { watch } from "node:fs";
import { errnoName } from "../../base/errors.js";

/** Calls `onChange` when a child is made or removed. Returns what stops that, or null if inotify cannot be had. */
export function watchFolder(dir: string, onChange: (name: string) => void): (() => void) | null {
  try {
    const watcher = watch(dir, { persistent: false }, (event, name) => {
      if (event === "rename" && name !== null) onChange(name);
    });
    // The rescan makes up for whatever is missed.
    watcher.on("error", () => {});
    return () => watcher.close();
  } catch (error) {
    return errnoName(error) === "ENOENT" ? () => {} : null;
  }
}
