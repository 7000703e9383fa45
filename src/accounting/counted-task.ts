import type { Cgroup } from "../core/linux/cgroup/host.js";
import { processesBeneath } from "../core/linux/cgroup/subtree.js";
import { ioOf } from "../core/linux/proc/process.js";
import type { Sampler } from "../core/sampling/sampler.js";
import { cpuBetween } from "../core/sampling/span.js";
import { DEFAULT_INTERVAL_MS, Watch } from "../core/sampling/watch.js";
import type { TaskCgroup, TaskPlace } from "./task-cgroups.js";
import type { Usage } from "./usage.js";

interface Io {
  readBytes: number;
  writeBytes: number;
}

function sum(a: Io, b: Io): Io {
  return { readBytes: a.readBytes + b.readBytes, writeBytes: a.writeBytes + b.writeBytes };
}

const NO_IO: Io = { readBytes: 0, writeBytes: 0 };
const NEW_CGROUP = { ageSeconds: 0, recentWindowSeconds: 1, oomKills: 0, peakNeededBytes: 0, peakChargedBytes: 0 };

/** A task's cgroup, sampled between polls so that its peaks are known. */
export class CountedTask {
  readonly place: TaskPlace;
  readonly cgroup: TaskCgroup;
  /** Where its first process came from, and where those that are left go back to. */
  readonly origin: Cgroup;
  readonly #procDir: string;
  readonly #watch: Watch;
  #hasEnded = false;
  #reapedIo = NO_IO;
  #highestIo: Io | null = null;

  constructor(place: TaskPlace, cgroup: TaskCgroup, origin: Cgroup, procDir: string, sampler: Sampler) {
    this.place = place;
    this.cgroup = cgroup;
    this.origin = origin;
    this.#procDir = procDir;
    const target = { cgroup: cgroup.counters, lifetime: NEW_CGROUP };
    this.#watch = new Watch(
      { ...target, isPatient: true },
      DEFAULT_INTERVAL_MS,
      ({ ended }) => (this.#hasEnded = ended),
      sampler,
    );
  }

  /** Whether its cgroup was there at the latest `read`. */
  get isPresent(): boolean {
    return !this.#hasEnded;
  }

  /** Adds the I/O of a process that we waited for, which is no longer in /proc. */
  countReaped(io: Io): void {
    this.#reapedIo = sum(this.#reapedIo, io);
  }

  /** Reads the task now. Once its cgroup has gone, this gives the last figures. */
  read(): Usage {
    const { totals, channels, heapBytes, peakHeapBytes, neededBytes, peakNeededBytes } = this.#watch.gauges(true);
    this.#watch.takeBatch();
    const { majorFaults = null, "io.readBytes": readBytes, "io.writeBytes": writeBytes } = channels;
    const io = readBytes === undefined ? this.#ioOfProcesses() : { readBytes, writeBytes };
    return {
      ...cpuBetween(undefined, totals.cpu),
      residentBytes: heapBytes,
      peakResidentBytes: peakHeapBytes,
      neededBytes,
      peakNeededBytes,
      majorFaults,
      readBytes: io?.readBytes ?? null,
      writeBytes: io?.writeBytes ?? null,
    };
  }

  stop(): void {
    this.#watch.finish();
  }

  /** cgroup v1 counts no I/O. What a process did goes with it unless its parent is in the task, so the sum can fall. */
  #ioOfProcesses(): Io | null {
    const known = processesBeneath(this.cgroup.counters.memoryDir)
      .map((pid) => ioOf(this.#procDir, pid))
      .filter((io) => io !== null);
    if (known.length === 0 && this.#reapedIo === NO_IO) return this.#highestIo;
    const now = known.reduce(sum, this.#reapedIo);
    const { readBytes, writeBytes } = this.#highestIo ?? NO_IO;
    this.#highestIo = {
      readBytes: Math.max(readBytes, now.readBytes),
      writeBytes: Math.max(writeBytes, now.writeBytes),
    };
    return this.#highestIo;
  }
}
