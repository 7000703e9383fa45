// Stands for node:child_process in the sidecar's bundle. commander loads that for a feature we do not
// use, and it would add a fifth to the start-up of `jobgauge run`.
export function spawn(): never {
  throw new Error("the sidecar starts no processes");
}
