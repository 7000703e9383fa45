import { dirname } from "node:path";
import { addonPath, packageFile } from "./paths.js";
import type { Addon } from "./types.js";

let loaded: Addon | undefined;

/** Loads the addon on first use, so that importing the package never fails. */
export function addon(): Addon {
  if (loaded) return loaded;
  const module = { exports: {} };
  try {
    process.dlopen(module, addonPath);
  } catch (cause) {
    const message =
      `cannot load the native sampler: ${cause instanceof Error ? cause.message : String(cause)}. ` +
      `Build it for this machine with "npm ci" in a clone of jobgauge, and install that in place of ${dirname(packageFile)}.`;
    throw Object.assign(new Error(message, { cause }), { code: "ADDON_MISSING" });
  }
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- native code has no types to check.
  loaded = module.exports as Addon;
  return loaded;
}
