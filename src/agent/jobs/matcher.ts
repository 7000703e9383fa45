import { basename, dirname } from "node:path";
import picomatch from "picomatch";
import type { Job } from "../../core/sampling/summary.js";
import { isSchedulerRoot, parseJobPath } from "../../core/schedulers/jobs.js";
import { safeName } from "../history/layout.js";

export interface Match extends Pick<Job, "scheduler" | "id"> {
  /** The job's id as its scheduler spells it. Unlike `id`, it may not be safe as a file name. */
  name: string;
  /** The job's owner if the cgroup's path names one, and otherwise null. */
  uid: number | null;
}

const GLOB_OPTIONS = { dot: true, nobrace: true, nobracket: true, noextglob: true };
/** Finds two or more stars, unless they are a `**` that stands alone between two slashes. */
const STARS_IN_A_NAME = /(?<!\/)\*{2,}|\*{3,}|\*{2}(?!\/)/;

/** In picomatch, `**` crosses slashes only as a whole name. Elsewhere it is spelt out: within one name, or over several. */
function expandStars(glob: string): string[] {
  if (!STARS_IN_A_NAME.test(glob)) return [glob];
  return ["*", "*/**/*"].flatMap((stars) => expandStars(glob.replace(STARS_IN_A_NAME, stars)));
}

/** Compiles a pattern in which only `*`, `**` and `?` are special. */
function compile(pattern: string): (path: string) => boolean {
  // No option makes picomatch take all of these characters literally, and systemd's names hold `\x2d`.
  const escaped = pattern.replace(/[\\"|(){}+^$.]/g, (character) => `\\x${character.charCodeAt(0).toString(16)}`);
  // Both sides get a first name, because a leading `/**/` would otherwise have to match at least one.
  const expressions = expandStars(`root${escaped}`).map((glob) => picomatch.makeRe(glob, GLOB_OPTIONS));
  return (path) => expressions.some((expression) => expression.test(`root${path}`));
}

/** Says which cgroups are jobs, by their paths. */
export class Matcher {
  readonly #patterns: Record<"whole" | "parent", (path: string) => boolean>[];

  constructor(patterns: string[]) {
    this.#patterns = patterns.map((pattern) => ({
      whole: compile(pattern.replace(/(?<=.)\/+$/, "")),
      parent: compile(dirname(pattern)),
    }));
  }

  jobAt(path: string): Match | null {
    const place = parseJobPath(path);
    if (place)
      return place.jobPath === path
        ? { scheduler: place.scheduler, id: safeName(place.id), name: place.id, uid: place.uid }
        : null;
    // A pattern such as /system.slice/*.scope must not swallow all of Slurm.
    if (isSchedulerRoot(basename(path)) || !this.#patterns.some(({ whole }) => whole(path))) return null;
    return { scheduler: "none", id: safeName(basename(path)), name: basename(path), uid: null };
  }

  /** Whether jobs can be expected to appear beneath this cgroup. */
  isJobRoot(path: string): boolean {
    return isSchedulerRoot(basename(path)) || this.#patterns.some(({ parent }) => parent(path));
  }
}
