import { listChildren } from "../../core/linux/cgroup/subtree.js";
import type { Watch } from "../../core/sampling/watch.js";
import { watchFolder } from "./folder-watch.js";

/** Makes a phase of each step of a job, for as long as the step has a cgroup. */
export class Steps {
  readonly #dir: string;
  readonly #stepsAmong: (children: string[]) => string[];
  readonly #watch: Watch;
  readonly #open: Set<string>;
  readonly #unwatch: (() => void) | null;

  /** `open` are the phases that an earlier agent began. `onChange` should lead to `catchUp`. */
  constructor(
    dir: string,
    stepsAmong: (children: string[]) => string[],
    watch: Watch,
    open: string[],
    onChange: () => void,
  ) {
    this.#dir = dir;
    this.#stepsAmong = stepsAmong;
    this.#watch = watch;
    this.#open = new Set(open);
    this.#unwatch = watchFolder(dir, onChange);
  }

  get isWatching(): boolean {
    return this.#unwatch !== null;
  }

  /** Returns the steps that have begun. */
  catchUp(): string[] {
    const children = listChildren(this.#dir);
    if (!children) return [];
    const present = new Set(this.#stepsAmong(children));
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
    return begun;
  }

  close(): void {
    this.#unwatch?.();
  }
}
