// Which of a node's energy counters to read, so that no joule is counted twice.
import { statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { NativeMeter } from "../../../base/addon/types.js";
import { findPmCounters } from "./pm-counters.js";
import { findRapl } from "./rapl.js";

export const ENERGY_KINDS = ["pm_counters", "rapl", "nvidia"] as const;

export interface SourceFinding {
  kind: (typeof ENERGY_KINDS)[number];
  used: boolean;
  /** What is read, or why not. */
  reason: string;
}

export interface EnergySources {
  /** The meter is null if there is nothing to read. */
  meter: NativeMeter | null;
  findings: SourceFinding[];
}

function isProgram(path: string): boolean {
  try {
    const status = statSync(path, { throwIfNoEntry: false });
    return status !== undefined && status.isFile() && (status.mode & 0o111) !== 0;
  } catch {
    return false;
  }
}

/** This runs at every start of `jobgauge run`, which is why it does not load a library. */
function onPath(name: string, env: NodeJS.ProcessEnv): string | null {
  const dirs = (env.PATH ?? "").split(":").filter((dir) => isAbsolute(dir));
  return dirs.map((dir) => join(dir, name)).find(isProgram) ?? null;
}

/** A container that has the host's /sys elsewhere says where in JOBGAUGE_SYSFS. */
export function findEnergySources(env: NodeJS.ProcessEnv, namedNvidiaSmi: string | null = null): EnergySources {
  const sysDir = env.JOBGAUGE_SYSFS || "/sys";
  const cray = findPmCounters(sysDir);
  const isCray = cray.counters.length > 0;
  const covered = "pm_counters counts this already";
  const rapl = isCray ? { counters: [], reason: covered } : findRapl(sysDir);
  const nvidiaSmi = isCray ? null : (namedNvidiaSmi ?? onPath("nvidia-smi", env));
  const noGpus = isCray ? covered : "there is no nvidia-smi on PATH";
  const counters = [...cray.counters, ...rapl.counters];
  return {
    meter: counters.length > 0 || nvidiaSmi !== null ? { counters, nvidiaSmi } : null,
    findings: [
      { kind: "pm_counters", used: isCray, reason: cray.reason },
      { kind: "rapl", used: rapl.counters.length > 0, reason: rapl.reason },
      { kind: "nvidia", used: nvidiaSmi !== null, reason: nvidiaSmi === null ? noGpus : `runs ${nvidiaSmi}` },
    ],
  };
}
