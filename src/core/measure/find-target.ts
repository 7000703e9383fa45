// Targets that are running already.
import { availableParallelism } from "node:os";
import { join } from "node:path";
import type { NativeOverhead, NativeTarget } from "../../base/addon/target-types.js";
import { JobgaugeError } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import { userName } from "../../base/users.js";
import { cpusOf } from "../linux/cgroup/cpuset.js";
import { type Cgroup, type CgroupHost, cgroupOfProcess, placeAt } from "../linux/cgroup/host.js";
import { cgroupAt, cgroupAtDir, requireReadable } from "../linux/cgroup/locate.js";
import { ownerOfProcesses } from "../linux/cgroup/owner.js";
import type { Target } from "../sampling/measurement.js";
import { NO_JOB_DETAILS, type Selector } from "../sampling/summary.js";
import { SCHEDULERS } from "../schedulers/index.js";
import { type JobLocation, knownIdOf, listJobs, meansJob, parseJobPath } from "../schedulers/jobs.js";
import { cgroupSource, readOnlyCounters, TREE_NOTE, TREE_SOURCE } from "./target-parts.js";

/**
 * `isDedicated` says that this process exists only to sample, as under `jobgauge watch`. If it is inside
 * the target it is then left out altogether; otherwise only the sampling thread is.
 */
export function findTarget(host: CgroupHost, selector: Selector, isDedicated: boolean): Target {
  if ("pid" in selector) return treeTarget(host, selector.pid, isDedicated);
  const cgroup = "cgroup" in selector ? cgroupAtDir(host, selector.cgroup) : cgroupOfJob(host, selector.job);
  requireReadable(cgroup);

  const { path } = cgroup.memory;
  const place = jobAt(host, path);
  const holdsUs = `${cgroupOfProcess(host, "self")?.memory.path}/`.startsWith(join(path, "/"));
  const overhead: NativeOverhead = isDedicated ? { of: "process", helperPids: [] } : { of: "thread" };
  return {
    native: { cgroup: readOnlyCounters(cgroup), ...(holdsUs ? { overhead } : { freezers: freezersOf(host) }) },
    source: cgroupSource(cgroup.version, scopeOf(path, place)),
    job: place && { scheduler: place.scheduler, id: place.id, user: ownerOf(host, place, cgroup), ...NO_JOB_DETAILS },
    cpus: cpusOf(host, path)?.length ?? null,
    notes: cgroup.cpu ? [] : ["This cgroup has no counterpart that counts CPU time."],
  };
}

function freezersOf({ mounts }: CgroupHost): NonNullable<NativeTarget["freezers"]> {
  const whole = mounts.filter(({ root }) => root === "/");
  return {
    v1Dir: whole.find(({ options }) => options.includes("freezer"))?.mountPoint,
    v2Dir: whole.find(({ version }) => version === 2)?.mountPoint,
  };
}

function jobAt(host: CgroupHost, path: string): JobLocation | null {
  const job = parseJobPath(path);
  const dir = placeAt(host.memory, job?.jobPath)?.dir;
  return job && dir ? { ...job, id: knownIdOf(job, dir, host.procDir) } : job;
}

function scopeOf(path: string, place: JobLocation | null): "job" | "task" | "cgroup" {
  if (path === place?.jobPath) return "job";
  return path === place?.taskPath ? "task" : "cgroup";
}

function treeTarget(host: CgroupHost, rootPid: number, isDedicated: boolean): Target {
  const tree = {
    procDir: host.procDir,
    rootPid,
    rootIsLauncher: false,
    excludedPids: isDedicated ? [process.pid] : [],
  };
  return {
    native: { tree, ...(rootPid === process.pid ? { overhead: { of: "thread" } } : { freezers: freezersOf(host) }) },
    source: TREE_SOURCE,
    job: null,
    cpus: rootPid === process.pid ? availableParallelism() : null,
    notes: [TREE_NOTE],
  };
}

function cgroupOfJob(host: CgroupHost, id: string): Cgroup {
  const jobs = listJobs(host);
  const job = jobs.find((candidate) => meansJob(id, candidate.id) || parseJobPath(candidate.jobPath)?.id === id);
  const place = placeAt(host.memory, job?.jobPath);
  const cgroup = host.memory && place && cgroupAt(host, [host.memory.controller], place);
  if (cgroup) return cgroup;

  const ids = jobs.map((candidate) => candidate.id);
  const here =
    ids.length === 0
      ? "No job has one"
      : `Those that have: ${ids.slice(0, 10).join(", ")}${ids.length > 10 ? ", …" : ""}`;
  const message = [
    `job ${printable(id)} has no cgroup on this host; watch it on a node where it runs. ${here}.`,
    ...SCHEDULERS.flatMap((scheduler) => scheduler.explainId?.(id) ?? []),
  ].join(" ");
  throw new JobgaugeError("TARGET_NOT_FOUND", message);
}

function ownerOf(host: CgroupHost, place: JobLocation, cgroup: Cgroup): string | null {
  const uid = place.uid ?? ownerOfProcesses(host.procDir, cgroup.memory.dir);
  return uid === null ? null : userName(uid);
}
