// The table and the summary that the launcher gives out if the sidecar dies.
// native/tools/launcher/last_report.hpp is the other half.
import { dirname, join } from "node:path";
import { addon } from "../../base/addon/load.js";
import { MiB } from "../../base/units.js";
import { cgroupOfProcess, readCgroupHost, readWords } from "../linux/cgroup/host.js";
import { MEMORY_FILES } from "../linux/cgroup/memory-files.js";
import type { OutputFile } from "../report/output-file.js";
import { describeKinds, KIND_NAMES } from "../report/post-mortem.js";
import { summaryJson } from "../report/summary-json.js";
import { formatTable } from "../report/table.js";
import type { Measurement } from "../sampling/measurement.js";
import { NEAR_LIMIT } from "../sampling/post-mortem.js";
import type { Summary } from "../sampling/summary.js";
import type { Launcher } from "./launcher/launcher.js";

/** The file that counts each kind of memory, and the line of it. */
const KIND_COUNTERS: Record<1 | 2, Record<string, [file: string, key: string]>> = {
  1: {
    heapBytes: ["memory.stat", "total_rss"],
    sharedBytes: ["memory.stat", "total_shmem"],
    kernelBytes: ["memory.kmem.usage_in_bytes", ""],
    swappedBytes: ["memory.stat", "total_swap"],
  },
  2: {
    heapBytes: ["memory.stat", "anon"],
    sharedBytes: ["memory.stat", "shmem"],
    kernelBytes: ["memory.stat", "kernel"],
    swappedBytes: ["memory.swap.current", ""],
  },
};

/** A command that is over sooner than this is not made to pay for Node's code to be mapped twice. */
const SHED_AFTER_MS = 100;

interface OwnLimit {
  version: 1 | 2;
  dir: string;
  oomEventsFile: string;
}

/** Finds the outermost cgroup around this process that has this limit. */
function findOwnLimit(limitBytes: number): OwnLimit | null {
  const own = cgroupOfProcess(readCgroupHost(), "self");
  if (!own) return null;
  const { version, memory } = own;
  const files = MEMORY_FILES[version];
  let found: OwnLimit | null = null;
  for (let dir = memory.dir; dir !== "/"; dir = dirname(dir)) {
    if (Number(readWords(join(dir, files.limit))[0]) !== limitBytes) continue;
    found = { version, dir, oomEventsFile: join(memory.dir, files.oomEvents) };
  }
  return found;
}

/** Gives a blank for the launcher to fill in. No name can pass for one, since control characters are spelt out. */
function blank({ version, dir }: OwnLimit, kind: string, unitBytes: number): string {
  const [file = "", key = ""] = KIND_COUNTERS[version][kind] ?? [];
  return `\u0001${unitBytes}\u0002${key}\u0002${file}\u0002${dir}\u0001`;
}

export class LastReport {
  readonly #launcher: Launcher;
  readonly #colour: boolean;
  readonly #hasSummary: boolean;
  /** The limit that this process shares with the job. It is looked for once the job's limit is known. */
  #ownLimit: OwnLimit | null | undefined;
  #hasLeft = false;
  #shedAt: number | undefined;

  constructor(launcher: Launcher, summaryFile: OutputFile | undefined, colour: boolean) {
    this.#launcher = launcher;
    this.#colour = colour;
    this.#hasSummary = summaryFile !== undefined;
    if (!summaryFile) return;
    const { regular, descriptor, name } = summaryFile;
    if (regular) launcher.keep("summary-file", regular.path);
    else if (descriptor === null) launcher.keep("summary-device", name);
    else launcher.keep("summary-descriptor", String(descriptor));
  }

  leave(summary: Summary, measurement: Measurement): void {
    this.#hasLeft = true;
    const { limitBytes } = summary.memory;
    if (this.#ownLimit === undefined && limitBytes !== null) {
      this.#ownLimit = findOwnLimit(limitBytes);
      if (this.#ownLimit) this.#launcher.keep("oom-events", this.#ownLimit.oomEventsFile);
    }
    this.#keep("", this.#texts(summary, measurement));
    const limit = summary.oom?.kills ? null : this.#ownLimit;
    this.#keep("oom-", limit ? this.#textsAfterKill(limit, measurement) : { table: "", summary: "" });
    this.#shrink(summary);
  }

  /** Has the launcher forget one of the two, because the real one has been given or none is due. */
  withdraw(text: "table" | "summary"): void {
    if (!this.#hasLeft) return;
    this.#launcher.keep(text, "");
    this.#launcher.keep(`oom-${text}`, "");
  }

  #keep(prefix: "" | "oom-", { table, summary }: Record<"table" | "summary", string>): void {
    this.#launcher.keep(`${prefix}table`, table);
    this.#launcher.keep(`${prefix}summary`, summary);
  }

  #texts(summary: Summary, { phases }: Measurement): Record<"table" | "summary", string> {
    return {
      table: formatTable(summary, this.#colour, phases.count),
      summary: this.#hasSummary ? [...summaryJson(summary, summary.phases)].join("") : "",
    };
  }

  #textsAfterKill(limit: OwnLimit, measurement: Measurement): Record<"table" | "summary", string> {
    const killed = measurement.soFar(limit.dir);
    const { table, summary } = this.#texts(killed, measurement);
    const { postMortem, memory } = killed;
    const seenBytes = KIND_NAMES.reduce((sum, [kind]) => sum + (postMortem?.memory[kind] ?? 0), 0);
    if (!postMortem || seenBytes >= NEAR_LIMIT * (memory.limitBytes ?? 0)) return { table, summary };
    // A job can get from here to its limit before this process runs again. The launcher then reads what filled it.
    const kinds = KIND_NAMES.map(([kind, name]) => `${blank(limit, kind, MiB)} MiB ${name}`);
    return {
      table: table.replace(describeKinds(postMortem), () => kinds.join(", ")),
      summary: summary.replace(
        /"((?:heap|shared|kernel|swapped)Bytes)": \d+/g,
        (_, kind: string) => `"${kind}": ${blank(limit, kind, 1)}`,
      ),
    };
  }

  /** Makes this process a poor OOM victim again. Each report maps some of Node's code back in. */
  #shrink({ wallSeconds, memory, postMortem }: Summary): void {
    const isAtRisk = memory.peakNeededBytes + memory.overheadBytes > (memory.limitBytes ?? Infinity) / 2;
    const isDue = this.#shedAt === undefined || wallSeconds - this.#shedAt > (isAtRisk ? 0.5 : 10);
    if (postMortem) addon().shedFilePages();
    else if (isDue) setTimeout(() => addon().shedFilePages(), SHED_AFTER_MS).unref();
    if (postMortem || isDue) this.#shedAt = wallSeconds;
  }
}
