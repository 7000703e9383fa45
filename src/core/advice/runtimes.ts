// Runtimes that allow themselves a share of the memory limit, and fail or stall when it is full.
// native/core/proc/runtimes.hpp finds those that have not been given a size.
import { formatBytes, MiB } from "../../base/units.js";
import type { Sign } from "../figures/signs.js";
import type { Evidence } from "./evidence.js";

interface Runtime {
  sign: Sign;
  /** The heap's share of the limit. */
  share: number;
  /** The runtime takes this much however low the limit is. */
  leastHeapBytes: number;
  /** The part of a full share that may be all that is resident, where that is less than usual. */
  residentWhenFull?: number;
  /** A sentence that states the share. */
  rule: string;
  spellSize(mebibytes: number): string;
}

const RUNTIMES: Runtime[] = [
  {
    sign: "unsizedJvmBytes",
    share: 1 / 4,
    leastHeapBytes: 0,
    // G1 gives whole regions to a large array, and never touches what is left of the last.
    residentWhenFull: 0.5,
    rule: "A JVM with no -Xmx can use a quarter of the request.",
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
  /** Gives the sentences that say so, and that `otherwiseBytes` would do if the heap were given a size. */
  explain(otherwiseBytes: number, roundUp: (bytes: number) => number): string;
}

/** Gives the rule of a runtime that may have filled its share of the limit. */
export function ruleThatWasMet({ signs, memory }: Evidence): string | undefined {
  const isFull = ({ sign, share, leastHeapBytes, residentWhenFull = 0.9 }: Runtime): boolean =>
    (signs[sign] ?? 0) >= residentWhenFull * Math.max(share * (memory.limitBytes ?? Infinity), leastHeapBytes);
  return RUNTIMES.find(isFull)?.rule;
}

/** All of a runtime's memory may have been heap. The limit that it ran under was enough, unless a doubt says otherwise. */
export function demandOfRuntimes({ signs, memory }: Evidence, margin: number): RuntimeDemand | undefined {
  const demands = RUNTIMES.flatMap((runtime): RuntimeDemand[] => {
    const heapBytes = signs[runtime.sign] ?? 0;
    if (heapBytes * (1 + margin) <= runtime.leastHeapBytes) return [];
    const limitBytes = Math.min((heapBytes * (1 + margin)) / runtime.share, memory.limitBytes ?? Infinity);
    const explain: RuntimeDemand["explain"] = (otherwiseBytes, roundUp) =>
      `${runtime.rule} With ${runtime.spellSize(roundUp(heapBytes) / MiB)}, ${formatBytes(otherwiseBytes)} would do.`;
    return [{ limitBytes, explain }];
  });
  return demands.toSorted((a, b) => b.limitBytes - a.limitBytes)[0];
}
