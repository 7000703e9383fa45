import type { NativeCgroup, NativeCommand, NativeTarget, NativeTree } from "../../base/addon/types.js";
import { JobgaugeError, reasonOf } from "../../base/errors.js";
import { uniqueName } from "../../base/files/claimed-folder.js";
import type { Target } from "../sampling/measurement.js";
import type { Scope } from "../sampling/summary.js";
import { schedulerNamed } from "../schedulers/jobs.js";
import type { Launcher } from "./launcher/launcher.js";
import {
  cgroupToStayIn,
  cpusIn,
  enclosingCgroup,
  isUnavailable,
  makeCommandCgroup,
  type Surroundings,
} from "./scopes.js";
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
  /** The scope that the user named. A job or a task that is named is measured whole, with the command's neighbours. */
  wanted: Scope | undefined;
}

/** Readies the first of `scopes` that can be had. */
export async function place(scopes: Scope[], request: PlacementRequest): Promise<Placement> {
  const [scope = "tree", ...others] = scopes;
  try {
    if (scope === "tree") return { target: asTree(request), close: async () => {} };
    const { surroundings, memoryLimitBytes } = request;
    const ofCommand = memoryLimitBytes === undefined ? cgroupToStayIn(surroundings) : null;
    const shared = scope === "command" ? ofCommand : enclosingCgroup(surroundings, scope);
    if (!shared) return await inOwnCgroup(request);
    return { target: inSharedCgroup(readOnlyCounters(shared), scope, request), close: async () => {} };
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
  const native = { tree: launcherTree(request), isSuspendedWithUs: surroundings.job !== null };
  return { native, source: TREE_SOURCE, job: surroundings.job, cpus: cpusIn(surroundings, "tree"), notes: [TREE_NOTE] };
}

type LeftOut = Pick<NativeTarget, "overhead" | "command">;

function cgroupTarget(cgroup: NativeCgroup, scope: Scope, request: PlacementRequest, leftOut: LeftOut = {}): Target {
  const { surroundings } = request;
  const borrowsCpu = cgroup.cpuDir === null;
  return {
    native: {
      cgroup,
      ...(borrowsCpu && { tree: launcherTree(request) }),
      ...leftOut,
      isSuspendedWithUs: surroundings.job !== null,
    },
    source: cgroupSource(cgroup.version, scope),
    job: surroundings.job,
    cpus: cpusIn(surroundings, scope),
    notes:
      borrowsCpu && scope === "job" ? ["This job's cgroup counts no CPU time, so that of srun steps is missing."] : [],
  };
}

/** Gives the held command a variable by which the tasks that it asks the scheduler for can be known. */
function tagCommand(request: PlacementRequest): NativeCommand {
  const variables = schedulerNamed(request.surroundings.job?.scheduler)?.taskVariables;
  // Each run has a variable of its own, so that a run inside another keeps the outer one's.
  const name = uniqueName(`${variables?.passedOnPrefix ?? ""}JOBGAUGE_RUN_`);
  request.launcher.setVariable(name, "1");
  return { tree: launcherTree(request), ourTasksHave: `${name}=`, allTasksHave: variables && `${variables.step}=` };
}

function inSharedCgroup(counters: NativeCgroup, scope: Scope, request: PlacementRequest): Target {
  const { launcher, witnessPid, wanted } = request;
  const isWhole = scope !== "command" && wanted !== undefined;
  const leftOut: LeftOut = isWhole ? { overhead: { of: "thread" } } : { command: tagCommand(request) };
  // A program that uses the library is part of the user's job, and a neighbour of its commands. A sidecar is not.
  if (launcher.ownsUs) leftOut.overhead = { of: "process", helperPids: [launcher.pid, witnessPid] };
  return cgroupTarget(counters, scope, request, leftOut);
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
