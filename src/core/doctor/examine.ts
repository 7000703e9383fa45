import { existsSync } from "node:fs";
import { release } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../base/errors.js";
import { readWords } from "../linux/cgroup/host.js";
import { writeControl } from "../linux/cgroup/subtree.js";
import type { SourceFinding } from "../linux/energy/sources.js";
import {
  enclosingCgroup,
  isUnavailable,
  makeCommandCgroup,
  type Surroundings,
  scopesToTry,
} from "../measure/scopes.js";
import { type Job, SCOPES, type Scope } from "../sampling/summary.js";
import { adviceFor } from "./advice.js";
import { examineEnergy } from "./energy.js";

export interface ScopeFinding {
  scope: Scope;
  available: boolean;
  /** What it would read, or what stands in the way. */
  reason: string;
}

export interface Diagnosis {
  kernel: string;
  node: string;
  /** The version that counts memory. "hybrid" is v1 with a v2 mount beside it. */
  cgroups: "v1" | "v2" | "hybrid" | null;
  /** The memory cgroup of this process. */
  ownCgroup: string | null;
  job: Job | null;
  /** What `jobgauge run` would use here. */
  scope: Scope;
  scopes: ScopeFinding[];
  /** What that scope can measure here. */
  offers: Offers;
  energy: SourceFinding[];
  advice: string[];
}

export interface Offers {
  chargedMemory: boolean;
  exactChargedPerPhase: boolean;
  oomKills: boolean;
  ioPerPhase: boolean;
  memoryLimit: boolean;
}

const NOTHING: Offers = {
  chargedMemory: false,
  exactChargedPerPhase: false,
  oomKills: false,
  ioPerPhase: false,
  memoryLimit: false,
};

interface Probe {
  reason: string;
  offers: Offers;
}

function cgroupOffers(version: 1 | 2, dir: string): Offers {
  return {
    ...NOTHING,
    chargedMemory: true,
    oomKills: readWords(join(dir, version === 1 ? "memory.oom_control" : "memory.events")).includes("oom_kill"),
    ioPerPhase: version === 2 && existsSync(join(dir, "io.stat")),
  };
}

function canResetWatermark(version: 1 | 2, dir: string): boolean {
  try {
    writeControl(dir, version === 1 ? "memory.max_usage_in_bytes" : "memory.peak", 0);
    return true;
  } catch {
    return false;
  }
}

/** Tries the scope as `run` would, so that the two cannot disagree. Throws SCOPE_UNAVAILABLE. */
async function probe(scope: Scope, surroundings: Surroundings): Promise<Probe> {
  if (scope === "tree") {
    const { procDir } = surroundings.host;
    const offers = { ...NOTHING, ioPerPhase: existsSync(join(procDir, "self/io")) };
    return { reason: `follows the command's processes through ${procDir}`, offers };
  }
  if (scope !== "command") {
    const { version, memory } = enclosingCgroup(surroundings, scope);
    return { reason: `reads ${memory.dir}`, offers: cgroupOffers(version, memory.dir) };
  }
  const child = makeCommandCgroup(surroundings, process.pid);
  const { version, memoryDir } = child.counters;
  const offers = {
    ...cgroupOffers(version, memoryDir),
    exactChargedPerPhase: canResetWatermark(version, memoryDir),
    memoryLimit: true,
  };
  await child.remove();
  return { reason: `makes a cgroup in ${join(memoryDir, "..")}`, offers };
}

function cgroupLayout({ host }: Surroundings): Diagnosis["cgroups"] {
  if (!host.memory) return null;
  if (host.memory.version === 2) return "v2";
  return host.mounts.some((mount) => mount.version === 2) ? "hybrid" : "v1";
}

export async function examine(surroundings: Surroundings): Promise<Diagnosis> {
  const scopes: ScopeFinding[] = [];
  const offered = new Map<Scope, Offers>();
  for (const scope of SCOPES) {
    try {
      const { reason, offers } = await probe(scope, surroundings);
      scopes.push({ scope, available: true, reason });
      offered.set(scope, offers);
    } catch (error) {
      if (!isUnavailable(error)) throw error;
      scopes.push({ scope, available: false, reason: messageOf(error) });
    }
  }
  const scope = scopesToTry(surroundings).find((candidate) => offered.has(candidate)) ?? "tree";
  return {
    kernel: release(),
    node: process.versions.node,
    cgroups: cgroupLayout(surroundings),
    ownCgroup: surroundings.own?.memory.dir ?? null,
    job: surroundings.job,
    scope,
    scopes,
    offers: offered.get(scope) ?? NOTHING,
    energy: await examineEnergy(surroundings.env),
    advice: adviceFor(surroundings, scope, offered.has("command")),
  };
}
