import type { NativeCgroup, NativeCommand, NativeTarget, NativeTree } from "../../base/addon/target-types.js";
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
  /** The name of a variable by which the tasks that the command asks the scheduler for can be known. */
  tag: string;
  /** Processes that this one has started in order to measure, and that only wait. */
  helperPids: number[];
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

function launcherTree({ surroundings, launcher, witnessPid, helperPids }: PlacementRequest): NativeTree {
  const excludedPids = launcher.ownsUs ? [witnessPid, process.pid, ...helperPids] : [witnessPid];
  return { procDir: surroundings.host.procDir, rootPid: launcher.pid, rootIsLauncher: true, excludedPids };
}

function ofEveryCommand(request: PlacementRequest): Pick<NativeTarget, "launcher" | "isSuspendedWithUs"> {
  const { surroundings, launcher, witnessPid } = request;
  return { launcher: { pid: launcher.pid, witnessPid }, isSuspendedWithUs: surroundings.job !== null };
}

function asTree(request: PlacementRequest): Target {
  const { surroundings } = request;
  const native = { tree: launcherTree(request), ...ofEveryCommand(request) };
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
      ...ofEveryCommand(request),
    },
    source: cgroupSource(cgroup.version, scope),
    job: surroundings.job,
    cpus: cpusIn(surroundings, scope),
    notes:
      borrowsCpu && scope === "job" ? ["This job's cgroup counts no CPU time, so that of srun steps is missing."] : [],
  };
}

/** Each run has a variable of its own, so that a run inside another keeps the outer one's. */
export function newTag({ job }: Surroundings): string {
  return uniqueName(`${schedulerNamed(job?.scheduler)?.taskVariables?.passedOnPrefix ?? ""}JOBGAUGE_RUN_`);
}

export function taggedCommand({ job }: Surroundings, tree: NativeTree, tag: string): NativeCommand {
  const variables = schedulerNamed(job?.scheduler)?.taskVariables;
  return { tree, ourTasksHave: `${tag}=`, allTasksHave: variables && `${variables.step}=` };
}

function inSharedCgroup(counters: NativeCgroup, scope: Scope, request: PlacementRequest): Target {
  const { surroundings, launcher, witnessPid, wanted, tag, helperPids } = request;
  const isWhole = scope !== "command" && wanted !== undefined;
  const leftOut: LeftOut = isWhole
    ? { overhead: { of: "thread" } }
    : { command: taggedCommand(surroundings, launcherTree(request), tag) };
  // A program that uses the library is part of the user's job, and a neighbour of its commands. A sidecar is not.
  if (launcher.ownsUs) leftOut.overhead = { of: "process", helperPids: [launcher.pid, witnessPid, ...helperPids] };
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
