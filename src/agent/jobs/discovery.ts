import { lstatSync, type Stats } from "node:fs";
import { join } from "node:path";
import { isTrusted } from "../../base/files/trust.js";
import type { CgroupPath } from "../../core/linux/cgroup/host.js";
import { childNames } from "../../core/linux/cgroup/subtree.js";
import { watchFolder } from "./folder-watch.js";
import type { Match, Matcher } from "./matcher.js";

const MOST_DEPTH = 12;
const MOST_FOLDERS = 10_000;

/** A job's cgroup, as it was when it was found. */
export interface Sighting {
  place: CgroupPath;
  status: Stats;
  match: Match;
}

export interface Listener {
  isFollowed(dir: string): boolean;
  /** Inotify has reported a job's cgroup. It may report the same one again. */
  found(sighting: Sighting): void;
  gone(dir: string): void;
}

interface Folder {
  inode: number;
  /** Whether jobs can be expected to appear beneath this cgroup. */
  isJobRoot: boolean;
  /** Stops watching the folder. It is null if inotify could not watch it. */
  unwatch: (() => void) | null;
}

function statusOf(dir: string): Stats | undefined {
  try {
    const status = lstatSync(dir, { throwIfNoEntry: false });
    return status?.isDirectory() ? status : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Finds jobs' cgroups wherever they are beneath a root. It never looks inside a job, or inside a cgroup that
 * a user can write to: there, anyone could make up a job and its owner.
 */
export class Discovery {
  readonly #root: CgroupPath;
  readonly #matcher: Matcher;
  readonly #listener: Listener;
  readonly #folders = new Map<string, Folder>();

  constructor(root: CgroupPath, matcher: Matcher, listener: Listener) {
    this.#root = root;
    this.#matcher = matcher;
    this.#listener = listener;
  }

  get jobRootCount(): number {
    return [...this.#folders.values()].filter(({ isJobRoot }) => isJobRoot).length;
  }

  /** Whether inotify covers every place where a job could appear. */
  get isWatching(): boolean {
    return [...this.#folders.values()].every(({ unwatch }) => unwatch !== null);
  }

  /** Searches the whole tree, and returns the jobs that the listener does not follow yet. */
  scan(): Sighting[] {
    for (const dir of this.#folders.keys()) if (!statusOf(dir)) this.#forget(dir);
    const sightings: Sighting[] = [];
    this.#visit(this.#root, 0, (sighting) => sightings.push(sighting));
    return sightings;
  }

  close(): void {
    for (const dir of this.#folders.keys()) this.#forget(dir);
  }

  /** Returns false if the cgroup has gone. */
  #visit(place: CgroupPath, depth: number, found: Listener["found"]): boolean {
    const status = statusOf(place.dir);
    if (!status) return false;
    const match = this.#matcher.jobAt(place.path);
    if (match) found({ place, status, match });
    else if (isTrusted(status) && depth < MOST_DEPTH) this.#enter(place, status, depth, found);
    else this.#forget(place.dir);
    return true;
  }

  #enter(place: CgroupPath, status: Stats, depth: number, found: Listener["found"]): void {
    const known = this.#folders.get(place.dir);
    const isNew = known?.inode !== status.ino || !known.unwatch;
    if (isNew) {
      this.#forget(place.dir);
      if (this.#folders.size >= MOST_FOLDERS) return;
      const unwatch = watchFolder(place.dir, (name) => this.#changed(childOf(place, name), depth + 1));
      this.#folders.set(place.dir, { inode: status.ino, isJobRoot: this.#matcher.isJobRoot(place.path), unwatch });
    }
    // A folder with two links has no subfolders. A new one is listed anyway, because it may have gained some between
    // `lstat` and the start of the watch.
    if (!isNew && status.nlink === 2) return;
    for (const name of childNames(place.dir)) {
      const child = childOf(place, name);
      if (!this.#listener.isFollowed(child.dir)) this.#visit(child, depth + 1, found);
    }
  }

  #changed(place: CgroupPath, depth: number): void {
    if (this.#visit(place, depth, (sighting) => this.#listener.found(sighting))) return;
    this.#forget(place.dir);
    this.#listener.gone(place.dir);
  }

  #forget(dir: string): void {
    this.#folders.get(dir)?.unwatch?.();
    this.#folders.delete(dir);
  }
}

function childOf({ path, dir }: CgroupPath, name: string): CgroupPath {
  return { path: join(path, name), dir: join(dir, name) };
}
