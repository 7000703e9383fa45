import { readFileSync } from "node:fs";
import type { EnergyCounter } from "../../../base/addon/energy-types.js";

export interface Found {
  counters: EnergyCounter[];
  /** What would be read, or what stands in the way. */
  reason: string;
}

/** Throws unless the file can be read and begins with a number. */
export function readCount(path: string): number {
  const digits = /^\s*(\d+)/.exec(readFileSync(path, "latin1"))?.[1];
  if (digits === undefined) throw new Error(`${path} holds no number`);
  return Number(digits);
}

/** A container that has the host's /sys elsewhere says where in JOBGAUGE_SYSFS. */
export function sysDirOf(env: NodeJS.ProcessEnv): string {
  return env.JOBGAUGE_SYSFS || "/sys";
}
