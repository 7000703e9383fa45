import { watch } from "node:fs";
import { errnoName } from "../../base/errors.js";

/**
 * Calls `onChange` when a child of `dir` is made or removed. Returns a function that stops the watch, or null if
 * inotify is unavailable.
 */
export function watchFolder(dir: string, onChange: (name: string) => void): (() => void) | null {
  try {
    const watcher = watch(dir, { persistent: false }, (event, name) => {
      if (event === "rename" && name !== null) onChange(name);
    });
    // An error can be ignored, because the agent's next search finds whatever was missed.
    watcher.on("error", () => {});
    return () => watcher.close();
  } catch (error) {
    return errnoName(error) === "ENOENT" ? () => {} : null;
  }
}
