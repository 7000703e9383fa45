// Runtimes that allow themselves a share of the memory limit, and fail or stall when it is full, and JVMs that their options
// allow more than they took. native/core/proc/runtimes.hpp follows both.
import { formatBytes, MiB } from "../../base/units.js";
import type { Sign, Signs } from "../figures/signs.js";
import { type Demand, type Evidence, sharersOfLimit, usedBytes } from "./evidence.js";

/** What the advice has to say of a heap. */
interface Heap {
  /** How many times its resident memory a smaller heap may take to hold the same, if that is more than once. */
  spread?: number;
  /** Gives the memory with each heap at a size, if that is more than the size. */
  whenFull?(signs: Signs, sizeBytes: number): number;
  /** A sentence that states how large it can grow. */
  rule: string;
  spellSize(mebibytes: number): string;
}

interface Runtime extends Heap {
  sign: Sign;
  /** The heap's share of the limit. */
  share: number;
  /** The runtime takes this much however low the limit is. */
  leastHeapBytes: number;
}

const ANY_JVM: Pick<Heap, "spread" | "whenFull"> = {
  // G1 gives whole regions to a large array, and never touches what is left of the last. The serial collector
  // has no more than two thirds of the heap for one array.
  spread: 2,
  // Each JVM may fill the heap that it is given, with garbage if with nothing else.
  whenFull: ({ jvms = 1, outsideJvmHeapsBytes = 0 }, sizeBytes) => jvms * sizeBytes + outsideJvmHeapsBytes,
};

/** How far a heap grows depends on how long its collections take, so no run shows that another will stop there too. */
const SIZED_JVM: Heap = {
  ...ANY_JVM,
  rule: "A JVM can fill the heap that -Xmx or -Xms allows, however little it took this time.",
  spellSize: (mebibytes) => `-Xmx${mebibytes}m and no -Xms`,
};

const RUNTIMES: Runtime[] = [
  {
    ...ANY_JVM,
    sign: "unsizedJvmBytes",
    share: 1 / 4,
    leastHeapBytes: 0,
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

/** All of a runtime's memory may have been heap. */
function heapBytesOf({ spread = 1 }: Heap, residentBytes = 0): number {
  return spread * residentBytes;
}

/** Gives the rule of a runtime that may have filled its share of the limit. */
export function ruleThatWasMet({ signs, memory }: Evidence): string | undefined {
  const isFull = (runtime: Runtime): boolean =>
    heapBytesOf(runtime, signs[runtime.sign]) >=
    0.9 * Math.max(runtime.share * (memory.limitBytes ?? Infinity), runtime.leastHeapBytes);
  return RUNTIMES.find(isFull)?.rule;
}

/** `measuredBytes` is a request that covers what was measured. The limit that the job ran under was enough, unless a doubt says otherwise. */
export function demandOfRuntimes(evidence: Evidence, measuredBytes: number, margin: number): Demand[] {
  const { signs, memory } = evidence;
  const sharers = sharersOfLimit(evidence);
  const withMore = (bytes: number): number => measuredBytes + bytes * (1 + margin);

  const demand = (heap: Heap, residentBytes: number, wantedBytes: number): Demand => {
    const limitBytes = Math.min(wantedBytes, (memory.limitBytes ?? Infinity) / sharers);
    const explain: Demand["explain"] = (roundUp) => {
      const heapBytes = heapBytesOf(heap, residentBytes);
      const sizedBytes = roundUp(withMore((heap.whenFull?.(signs, heapBytes) ?? heapBytes) - residentBytes));
      if (sizedBytes >= limitBytes) return heap.rule;
      return `${heap.rule} With ${heap.spellSize(roundUp(heapBytes) / MiB)}, ${formatBytes(sizedBytes)} would do.`;
    };
    return { limitBytes, explain };
  };

  const demands = RUNTIMES.flatMap((runtime) => {
    const residentBytes = signs[runtime.sign] ?? 0;
    const heapBytes = heapBytesOf(runtime, residentBytes) * (1 + margin);
    // A task's runtime takes its share of the whole step's limit.
    const wantedBytes = heapBytes / Math.min(runtime.share * sharers, 1);
    return heapBytes > runtime.leastHeapBytes ? [demand(runtime, residentBytes, wantedBytes)] : [];
  });
  const { withFullJvmHeapsBytes, sizedJvmBytes = 0, unsizedJvmBytes = 0 } = signs;
  if (withFullJvmHeapsBytes !== undefined) {
    const wantedBytes = withMore(withFullJvmHeapsBytes - usedBytes(evidence));
    demands.push(demand(SIZED_JVM, Math.max(sizedJvmBytes, unsizedJvmBytes), wantedBytes));
  }
  return demands;
}
