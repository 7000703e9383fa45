import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readWords } from "../../core/linux/cgroup/host.js";
import { listChildren } from "../../core/linux/cgroup/subtree.js";
import { schedulerNamed } from "../../core/schedulers/jobs.js";
import type { Sighting } from "./discovery.js";

/** A younger job is not taken to have ended while its cgroup is there. */
const LEFT_BEHIND_FROM_MS = 60_000;

/** Gives any process beneath `dir`, or null if there is none. It throws if that cannot be told. */
function anyProcessBeneath(dir: string): string | null {
  const [own] = readFileSync(join(dir, "cgroup.procs"), "utf8").split("\n");
  if (own) return own;
  const children = listChildren(dir);
  if (!children) throw new Error(`cannot list ${dir}`);
  return children.reduce<string | null>((found, name) => found ?? anyProcessBeneath(join(dir, name)), null);
}

function hasHadProcesses(dir: string): boolean {
  const words = readWords(join(dir, "memory.stat"));
  return words.some((word, index) => /^(total_)?pgfault$/.test(word) && Number(words[index + 1]) > 0);
}

/**
 * Finds the cgroups of ended jobs that their scheduler has failed to remove. Where a job's cgroup lasts only as long as its
 * steps, one that has had processes and has none is such. Under PBS a job can hold a node without any.
 */
export class LeftBehind {
  readonly #procDir: string;
  /** A process of each job. While that lives, nothing has to be read. */
  readonly #witnesses = new WeakMap<Sighting, string>();

  constructor(procDir: string) {
    this.#procDir = procDir;
  }

  has(sighting: Sighting, ageMs: number): boolean {
    if (!schedulerNamed(sighting.match.scheduler)?.stepsAmong) return false;
    const known = this.#witnesses.get(sighting);
    if (known && existsSync(join(this.#procDir, known))) return false;
    const { dir } = sighting.place;
    try {
      const witness = anyProcessBeneath(dir);
      if (witness) this.#witnesses.set(sighting, witness);
      // A young job gets its witness too. Jobs that began together would otherwise all be searched at once, a minute later.
      if (witness || ageMs < LEFT_BEHIND_FROM_MS) return false;
      // The job's first process may have come since the search.
      return hasHadProcesses(dir) && !anyProcessBeneath(dir);
    } catch {
      return false;
    }
  }
}
