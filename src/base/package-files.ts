import { join } from "node:path";

// Wherever this code runs from (src/base, dist/base or a bundle in dist/cli), it is two folders below the package.
const dist = join(import.meta.dirname, "..", "..", "dist");

export const packageFile = join(dist, "..", "package.json");
export const addonPath = join(dist, "native", "jobgauge.node");
export const launcherPath = join(dist, "bin", "jobgauge");
export const gpuReaderPath = join(dist, "libexec", "gpu-reader");
export const scriptReaderPath = join(dist, "cli", "script-reader.cjs");
export const spikePath = join(dist, "libexec", "spike");
export const pageScriptPath = join(dist, "page", "main.js");
export const pageStylePath = join(dist, "page", "main.css");
export const ansibleCallbackDir = join(dist, "..", "integrations", "ansible");
