import { release } from "node:os";
import { join } from "node:path";
import type { Channels } from "../../base/addon/batch-types.js";
import type { NativeTarget } from "../../base/addon/target-types.js";
import { messageOf } from "../../base/errors.js";
import { FIGURES } from "../figures/index.js";
import { readWords } from "../linux/cgroup/host.js";
import { MEMORY_FILES } from "../linux/cgroup/memory-files.js";
import { writeControl } from "../linux/cgroup/subtree.js";
import {
  enclosingCgroup,
  isUnavailable,
  makeCommandCgroup,
  type Surroundings,
  scopesToTry,
} from "../measure/scopes.js";
import { readOnlyCounters } from "../measure/target-parts.js";
import { type Job, SCOPES, type Scope } from "../sampling/summary.js";
import { MAX_INTERVAL_MS, Watch } from "../sampling/watch.js";
import { adviceFor } from "./advice.js";
import { examineGpusAndEnergy, type GpuFindings } from "./gpus.js";

export interface ScopeFinding {
  scope: Scope;
  available: boolean;
  /** What the scope would read, or what stands in the way. */
  reason: string;
}

export interface Diagnosis extends GpuFindings {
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
  /** Which of the described figures that scope can give for each phase. */
  figures: { name: string; label: string; available: boolean }[];
  advice: string[];
}

export interface Offers {
  chargedMemory: boolean;
  exactChargedPerPhase: boolean;
  oomKills: boolean;
  memoryLimit: boolean;
}

const NOTHING: Offers = {
  chargedMemory: false,
  exactChargedPerPhase: false,
  oomKills: false,
  memoryLimit: false,
};

interface Trial {
  reason: string;
  offers: Offers;
  channels: Channels;
}

/** Watches the target for an instant, to see which of its channels can be read. */
function channelsOf(target: NativeTarget): Channels {
  let channels: Channels = {};
  new Watch(target, MAX_INTERVAL_MS, ({ latest }) => (channels = latest.channels)).finish();
  return channels;
}

function cgroupOffers(version: 1 | 2, dir: string): Offers {
  return {
    ...NOTHING,
    chargedMemory: true,
    oomKills: readWords(join(dir, MEMORY_FILES[version].oomEvents)).includes("oom_kill"),
  };
}

function canResetWatermark(version: 1 | 2, dir: string): boolean {
  try {
    writeControl(dir, MEMORY_FILES[version].watermark, 0);
    return true;
  } catch {
    return false;
  }
}

/** Tries the scope as `run` would, so that the two cannot disagree. Throws SCOPE_UNAVAILABLE. */
async function tryScope(scope: Scope, surroundings: Surroundings): Promise<Trial> {
  if (scope === "tree") {
    const { procDir } = surroundings.host;
    const tree = { procDir, rootPid: process.pid, rootIsLauncher: false, excludedPids: [] };
    const reason = `follows the command's processes through ${procDir}`;
    return { reason, offers: NOTHING, channels: channelsOf({ tree }) };
  }
  if (scope !== "command") {
    const cgroup = readOnlyCounters(enclosingCgroup(surroundings, scope));
    const { version, memoryDir } = cgroup;
    return { reason: `reads ${memoryDir}`, offers: cgroupOffers(version, memoryDir), channels: channelsOf({ cgroup }) };
  }
  const child = makeCommandCgroup(surroundings, process.pid);
  const { version, memoryDir } = child.counters;
  try {
    const offers = {
      ...cgroupOffers(version, memoryDir),
      exactChargedPerPhase: canResetWatermark(version, memoryDir),
      memoryLimit: true,
    };
    const channels = channelsOf({ cgroup: child.counters });
    return { reason: `makes a cgroup in ${join(memoryDir, "..")}`, offers, channels };
  } finally {
    await child.remove();
  }
}

function cgroupLayout({ host }: Surroundings): Diagnosis["cgroups"] {
  if (!host.memory) return null;
  if (host.memory.version === 2) return "v2";
  return host.mounts.some((mount) => mount.version === 2) ? "hybrid" : "v1";
}

export async function examine(surroundings: Surroundings): Promise<Diagnosis> {
  const scopes: ScopeFinding[] = [];
  const offered = new Map<Scope, Trial>();
  for (const scope of SCOPES) {
    try {
      const trial = await tryScope(scope, surroundings);
      scopes.push({ scope, available: true, reason: trial.reason });
      offered.set(scope, trial);
    } catch (error) {
      if (!isUnavailable(error)) throw error;
      scopes.push({ scope, available: false, reason: messageOf(error) });
    }
  }
  const scope = scopesToTry(surroundings).find((candidate) => offered.has(candidate)) ?? "tree";
  const { offers = NOTHING, channels = {} } = offered.get(scope) ?? {};
  return {
    kernel: release(),
    node: process.versions.node,
    cgroups: cgroupLayout(surroundings),
    ownCgroup: surroundings.own?.memory.dir ?? null,
    job: surroundings.job,
    scope,
    scopes,
    offers,
    figures: FIGURES.map(({ name, label }) => ({ name, label, available: name in channels })),
    ...(await examineGpusAndEnergy(surroundings.env)),
    advice: adviceFor(surroundings, scope, offered.has("command")),
  };
}
