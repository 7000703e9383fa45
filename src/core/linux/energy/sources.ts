// Which of a node's energy counters to read, so that no joule is counted twice.
import type { NativeMeter } from "../../../base/addon/energy-types.js";
import { findPmCounters } from "./pm-counters.js";
import { findRapl } from "./rapl.js";
import { sysDirOf } from "./sysfs.js";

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

/** The energy of GPUs comes with their other figures. */
export function findEnergySources(env: NodeJS.ProcessEnv): EnergySources {
  const sysDir = sysDirOf(env);
  const cray = findPmCounters(sysDir);
  const isCray = cray.counters.length > 0;
  const rapl = isCray ? { counters: [], reason: "pm_counters counts this already" } : findRapl(sysDir);
  const counters = [...cray.counters, ...rapl.counters];
  return {
    meter: counters.length > 0 ? { counters } : null,
    findings: [
      { kind: "pm_counters", used: isCray, reason: cray.reason },
      { kind: "rapl", used: rapl.counters.length > 0, reason: rapl.reason },
    ],
  };
}
