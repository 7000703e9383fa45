// What the server of PBS or Torque says of the job that asks. A long line goes on after a tab.
//
//   Job Id: 7.node01
//       exec_host = node01/0*4+node01/1*4
//       Resource_List.select = 2:ncpus=4:mem=100mb:model=rome
//       stime = Fri Dec 25 05:36:47 2026
import { KiB, MiB } from "../../base/units.js";
import { type Ask, type JobEnvironment, mpiRankIn, type ResourceList } from "./scheduler.js";

interface Asked {
  get(name: `Resource_List.${"walltime" | "select" | "place" | "nodes"}`): string | undefined;
}

/**
 * Gives the job's attributes, or null if the server cannot be asked, as where a site keeps its clients off the nodes.
 * Only the job's script asks, since its tasks can be thousands.
 */
export function askQstat(env: NodeJS.ProcessEnv, ask: Ask | undefined): Map<string, string> | null {
  const { PBS_JOBID = "", PBS_TASKNUM = "1", PATH, PBS_O_PATH } = env;
  if (!ask || Number(PBS_TASKNUM) !== 1 || mpiRankIn(env)) return null;
  try {
    // A job does not inherit the PATH on which its owner found qsub.
    const text = ask("qstat", ["-f", PBS_JOBID], [PATH, PBS_O_PATH].filter(Boolean).join(":"));
    const lines = text.replaceAll("\n\t", "").matchAll(/^ {4}(\S+) = (.*)$/gm);
    const attributes = new Map(Array.from(lines, ([, name = "", value = ""]) => [name, value]));
    return attributes.has("exec_host") ? attributes : null;
  } catch {
    return null;
  }
}

/** Gives 0 for anything but a number of bytes. */
export function bytesIn(size = ""): number {
  const [, digits = 0, prefix] = /^(\d+)([kmgtp])?b?$/.exec(size.toLowerCase()) ?? [];
  return Number(digits) * KiB ** (prefix ? "kmgtp".indexOf(prefix) + 1 : 0);
}

export function timeLimitIn(attributes: Asked): number | null {
  const parts = attributes.get("Resource_List.walltime")?.split(":") ?? [];
  return parts.reduce((seconds, part) => seconds * 60 + Number(part), 0) || null;
}

export function resourceListIn(attributes: Asked): ResourceList {
  const [select, place, nodes] = (["select", "place", "nodes"] as const).map((name) =>
    attributes.get(`Resource_List.${name}`),
  );
  return select === undefined ? { nodes } : { select, place };
}

/** The job's memory is a sum over its nodes, and says nothing of any one of several. */
export function requestIn(attributes: Map<string, string>, nodeCount: number): JobEnvironment {
  const limitSeconds = timeLimitIn(attributes);
  const startSeconds = Date.parse(attributes.get("stime") ?? attributes.get("start_time") ?? "") / 1000;
  return {
    resourceList: resourceListIn(attributes),
    restarts: String(Number(attributes.get("run_count") ?? attributes.get("start_count")) - 1),
    ...(nodeCount === 1 && { nodeMemory: String(bytesIn(attributes.get("Resource_List.mem")) / MiB) }),
    ...(limitSeconds && { timeLimitSeconds: String(limitSeconds), endTime: String(startSeconds + limitSeconds) }),
  };
}
