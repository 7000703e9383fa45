import { dirname } from "node:path";
import { addonPath, packageFile } from "../package-files.js";
import { shellWord } from "../printable.js";
import type { Addon } from "./types.js";

let loaded: Addon | undefined;

/** Loads the addon on first use, so that importing the package never fails. */
export function addon(): Addon {
  if (loaded) return loaded;
  const module = { exports: {} };
  try {
    process.dlopen(module, addonPath);
  } catch (cause) {
    // For a file of another architecture, the system's own reason is that there is no such file.
    const message =
      `cannot load the native sampler: ${cause instanceof Error ? cause.message : String(cause)}. ` +
      `It may be for another architecture than ${process.arch}, or for a newer glibc. ` +
      "With a C++17 compiler, make and Python, this builds it for this machine:\n" +
      `  npm run build:native --prefix ${shellWord(dirname(packageFile))}`;
    throw Object.assign(new Error(message, { cause }), { code: "ADDON_MISSING" });
  }
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- native code has no types to check.
  loaded = module.exports as Addon;
  return loaded;
}
