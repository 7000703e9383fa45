import { listChildren } from "../../core/linux/cgroup/subtree.js";
import type { Watch } from "../../core/sampling/watch.js";
import { watchFolder } from "./folder-watch.js";

/** It only holds the job's place on a node, and lasts as long as the job. */
const EXTERN = "step_extern";

/** Makes a phase of each step of a Slurm job, for as long as the step has a cgroup. */
export class Steps {
  readonly #dir: string;
  readonly #watch: Watch;
  readonly #open: Set<string>;
  readonly #unwatch: (() => void) | null;

  /** `open` are the phases that an earlier agent began. `onChange` should lead to `catchUp`. */
  constructor(dir: string, watch: Watch, open: string[], onChange: () => void) {
    this.#dir = dir;
    this.#watch = watch;
    this.#open = new Set(open);
    this.#unwatch = watchFolder(dir, onChange);
  }

  get isWatching(): boolean {
    return this.#unwatch !== null;
  }

  /** Returns whether a step has begun. */
  catchUp(): boolean {
    const folders = listChildren(this.#dir)?.filter((name) => name.startsWith("step_") && name !== EXTERN);
    if (!folders) return false;
    // The script's own step goes first, since the others nest in it.
    const rank = (name: string): number => Number(/\d+$/.exec(name)?.[0] ?? -1);
    const present = new Set(folders.toSorted((a, b) => rank(a) - rank(b)).map((name) => name.replace("_", " ")));
    for (const name of this.#open) {
      if (present.has(name)) continue;
      this.#watch.mark("end", name);
      this.#open.delete(name);
    }
    const begun = [...present].filter((name) => !this.#open.has(name));
    for (const name of begun) {
      this.#watch.mark("begin", name);
      this.#open.add(name);
    }
    return begun.length > 0;
  }

  close(): void {
    this.#unwatch?.();
  }
}
