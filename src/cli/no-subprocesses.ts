// This file stands in for node:child_process in the sidecar's bundle. commander loads that module for a
// feature that we do not use, and it would add a fifth to the start-up of `jobgauge run`.
export function spawn(): never {
  throw new Error("commander starts no processes in the sidecar");
}
