import type { NativeCgroup, NativeOverhead, NativeTree } from "../../base/addon/types.js";
import { JobgaugeError, reasonOf } from "../../base/errors.js";
import type { Target } from "../sampling/measurement.js";
import type { Scope } from "../sampling/summary.js";
import type { Launcher } from "./launcher/launcher.js";
import { cpusIn, enclosingCgroup, isUnavailable, makeCommandCgroup, type Surroundings } from "./scopes.js";
import { cgroupSource, readOnlyCounters, TREE_NOTE, TREE_SOURCE } from "./target-parts.js";

/** A held command that is ready to be measured. */
export interface Placement {
  target: Target;
  /** Removes whatever was made for it. */
  close(): Promise<void>;
}

export interface PlacementRequest {
  surroundings: Surroundings;
  launcher: Launcher;
  witnessPid: number;
  memoryLimitBytes: number | undefined;
}

/** Readies the first of `scopes` that can be had. */
export async function place(scopes: Scope[], request: PlacementRequest): Promise<Placement> {
  const [scope = "tree", ...others] = scopes;
  try {
    if (scope === "command") return await inOwnCgroup(request);
    return { target: scope === "tree" ? asTree(request) : inEnclosingCgroup(scope, request), close: async () => {} };
  } catch (cause) {
    if (!isUnavailable(cause)) throw cause;
    if (others.length > 0) return place(others, request);
    const wanted =
      request.memoryLimitBytes === undefined ? `the ${scope} scope` : "a memory limit needs the command scope, which";
    const message = `${wanted} is not available: ${cause.message}. "jobgauge doctor" says how to get it.`;
    throw new JobgaugeError("SCOPE_UNAVAILABLE", message, { cause });
  }
}

function launcherTree({ surroundings, launcher, witnessPid }: PlacementRequest): NativeTree {
  const excludedPids = launcher.ownsUs ? [witnessPid, process.pid] : [witnessPid];
  return { procDir: surroundings.host.procDir, rootPid: launcher.pid, rootIsLauncher: true, excludedPids };
}

function asTree(request: PlacementRequest): Target {
  const { surroundings } = request;
  const native = { tree: launcherTree(request) };
  return { native, source: TREE_SOURCE, job: surroundings.job, cpus: cpusIn(surroundings, "tree"), notes: [TREE_NOTE] };
}

function cgroupTarget(
  cgroup: NativeCgroup,
  scope: Scope,
  request: PlacementRequest,
  overhead?: NativeOverhead,
): Target {
  const { surroundings } = request;
  const borrowsCpu = cgroup.cpuDir === null;
  return {
    native: { cgroup, ...(borrowsCpu && { tree: launcherTree(request) }), ...(overhead && { overhead }) },
    source: cgroupSource(cgroup.version, scope),
    job: surroundings.job,
    cpus: cpusIn(surroundings, scope),
    notes:
      borrowsCpu && scope === "job" ? ["This job's cgroup counts no CPU time, so that of srun steps is missing."] : [],
  };
}

function inEnclosingCgroup(scope: "job" | "task", request: PlacementRequest): Target {
  const counters = readOnlyCounters(enclosingCgroup(request.surroundings, scope));
  // A program that uses the library is part of the user's job.
  const overhead: NativeOverhead = request.launcher.ownsUs
    ? { of: "process", helperPids: [request.launcher.pid, request.witnessPid] }
    : { of: "thread" };
  return cgroupTarget(counters, scope, request, overhead);
}

async function inOwnCgroup(request: PlacementRequest): Promise<Placement> {
  const { surroundings, launcher, memoryLimitBytes } = request;
  const child = makeCommandCgroup(surroundings, launcher.ownsUs ? launcher.pid : process.pid);
  try {
    for (const dir of child.dirs) launcher.removeIfAbandoned(dir);
    if (memoryLimitBytes !== undefined) child.limitMemory(memoryLimitBytes);
    for (const file of child.joinFiles) await launcher.join(file);
  } catch (cause) {
    await child.remove();
    throw new JobgaugeError("SCOPE_UNAVAILABLE", `cannot use ${child.counters.memoryDir}: ${reasonOf(cause)}`, {
      cause,
    });
  }
  return { target: cgroupTarget(child.counters, "command", request), close: () => child.remove() };
}
