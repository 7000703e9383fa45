import { basename } from "node:path";
import type { Job } from "../../core/sampling/summary.js";
import { parseJobPath } from "../../core/schedulers/jobs.js";
import { isPbsRoot } from "../../core/schedulers/pbs.js";
import { isSlurmRoot } from "../../core/schedulers/slurm.js";
import { safeName } from "../history/layout.js";

export interface Match extends Pick<Job, "scheduler" | "id"> {
  /** The id as its scheduler spells it, which need not suit a file. */
  name: string;
  /** Where the path has it. */
  uid: number | null;
}

function globToRegExp(glob: string): RegExp {
  const source = glob.replace(/\/+$/, "").replace(/\/\*\*(?=\/)|\*+|\?|[^\w/]/g, (token) => {
    if (token === "/**") return "(?:/.+)?";
    if (token.startsWith("*")) return token === "*" ? "[^/]*" : ".*";
    return token === "?" ? "[^/]" : `\\${token}`;
  });
  return new RegExp(`^${source}$`);
}

/** Says which cgroups are jobs, by their paths. */
export class Matcher {
  readonly #patterns: { whole: RegExp; parent: RegExp }[];

  constructor(patterns: string[]) {
    this.#patterns = patterns.map((pattern) => ({
      whole: globToRegExp(pattern),
      parent: globToRegExp(pattern.replace(/\/[^/]+\/*$/, "")),
    }));
  }

  jobAt(path: string): Match | null {
    const place = parseJobPath(path);
    if (place)
      return place.jobPath === path
        ? { scheduler: place.scheduler, id: safeName(place.id), name: place.id, uid: place.uid }
        : null;
    // A pattern such as /system.slice/*.scope must not swallow all of Slurm.
    if (isSchedulerRoot(path) || !this.#patterns.some(({ whole }) => whole.test(path))) return null;
    return { scheduler: "none", id: safeName(basename(path)), name: basename(path), uid: null };
  }

  /** Whether jobs can be expected to appear beneath this cgroup. */
  isJobRoot(path: string): boolean {
    return isSchedulerRoot(path) || this.#patterns.some(({ parent }) => parent.test(path === "/" ? "" : path));
  }
}

function isSchedulerRoot(path: string): boolean {
  return isSlurmRoot(basename(path)) || isPbsRoot(basename(path));
}
