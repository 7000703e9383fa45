// Runtimes that allow themselves a share of the memory limit, and fail or stall when it is full.
// native/core/proc/runtimes.hpp finds those that have not been given a size.
import { formatBytes, MiB } from "../../base/units.js";
import type { Sign, Signs } from "../figures/signs.js";
import type { Evidence } from "./evidence.js";

interface Runtime {
  sign: Sign;
  /** The heap's share of the limit. */
  share: number;
  /** The runtime takes this much however low the limit is. */
  leastHeapBytes: number;
  /** How many times its resident memory a smaller heap may take to hold the same, if that is more than once. */
  spread?: number;
  /** A sentence that states the share. */
  rule: string;
  spellSize(mebibytes: number): string;
}

const RUNTIMES: Runtime[] = [
  {
    sign: "unsizedJvmBytes",
    share: 1 / 4,
    leastHeapBytes: 0,
    // G1 gives whole regions to a large array, and never touches what is left of the last. The serial collector
    // has no more than two thirds of the heap for one array.
    spread: 2,
    rule: "A JVM with no -Xmx can use a quarter of the request, and large arrays can waste half of that.",
    spellSize: (mebibytes) => `-Xmx${mebibytes}m`,
  },
  {
    sign: "unsizedNodeBytes",
    share: 1 / 2,
    leastHeapBytes: 256 * MiB,
    rule: "Node.js can use half of the request for its heap.",
    spellSize: (mebibytes) => `--max-old-space-size=${mebibytes}`,
  },
  {
    sign: "unsizedDotnetBytes",
    share: 3 / 4,
    leastHeapBytes: 20 * MiB,
    rule: ".NET can use three quarters of the request for its heap.",
    spellSize: (mebibytes) => `DOTNET_GCHeapHardLimit=0x${(mebibytes * MiB).toString(16)}`,
  },
  {
    sign: "unsizedDuckdbBytes",
    // It takes four fifths, and reads Slurm's mebibytes as megabytes.
    share: (0.8 * 1e6) / MiB,
    leastHeapBytes: 0,
    rule: "DuckDB can use three quarters of the request.",
    spellSize: (mebibytes) => `SET memory_limit = '${Math.ceil(1.1 * mebibytes)}MiB'`,
  },
  {
    sign: "unsizedDaskBytes",
    // A worker writes its data to the disk above this, and at four fifths it stops working.
    share: 0.7,
    leastHeapBytes: 0,
    rule: "Each of Dask's workers can use 70% of an equal part of the request.",
    spellSize: () => "memory_limit=0",
  },
];

export interface RuntimeDemand {
  /** The lowest limit of which the runtime's share is enough. */
  limitBytes: number;
  /** Gives the sentences that say so, and what would do if the heap had a size. `measuredBytes` covers what was measured. */
  explain(measuredBytes: number, roundUp: (bytes: number) => number): string;
}

/** All of a runtime's memory may have been heap. */
function heapBytesOf({ sign, spread = 1 }: Runtime, signs: Signs): number {
  return spread * (signs[sign] ?? 0);
}

/** Gives the rule of a runtime that may have filled its share of the limit. */
export function ruleThatWasMet({ signs, memory }: Evidence): string | undefined {
  const isFull = (runtime: Runtime): boolean =>
    heapBytesOf(runtime, signs) >=
    0.9 * Math.max(runtime.share * (memory.limitBytes ?? Infinity), runtime.leastHeapBytes);
  return RUNTIMES.find(isFull)?.rule;
}

/** The limit that it ran under was enough, unless a doubt says otherwise. */
export function demandOfRuntimes({ signs, memory }: Evidence, margin: number): RuntimeDemand | undefined {
  const demands = RUNTIMES.flatMap((runtime): RuntimeDemand[] => {
    const heapBytes = heapBytesOf(runtime, signs);
    if (heapBytes * (1 + margin) <= runtime.leastHeapBytes) return [];
    const limitBytes = Math.min((heapBytes * (1 + margin)) / runtime.share, memory.limitBytes ?? Infinity);
    const explain: RuntimeDemand["explain"] = (measuredBytes, roundUp) => {
      // A runtime fills the heap that it is given, with garbage if with nothing else.
      const sizedBytes = roundUp(measuredBytes + (heapBytes - (signs[runtime.sign] ?? 0)) * (1 + margin));
      const size = runtime.spellSize(roundUp(heapBytes) / MiB);
      return sizedBytes < limitBytes
        ? `${runtime.rule} With ${size}, ${formatBytes(sizedBytes)} would do.`
        : runtime.rule;
    };
    return [{ limitBytes, explain }];
  });
  return demands.toSorted((a, b) => b.limitBytes - a.limitBytes)[0];
}
