// What it costs to read a real NVIDIA GPU, and which spikes of its memory are seen. nvidia-smi is the baseline.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { gpuReaderPath } from "../src/base/package-files.js";
import { MiB } from "../src/base/units.js";
import { compileCudaWorkload } from "../test/real/gpu/cuda.js";
import { formatShare } from "./node.js";
import { cpuSecondsOf, start } from "./processes.js";
import { alternate, formatRatio, median, printTable } from "./rounds.js";

const SPIKES = 20;
const SPIKE_MIB = 4096;
const HELD_MS = [1, 5, 20, 200];
const TURN_MS = 3000;
const QUERY = ["--query-gpu=memory.used,utilization.gpu,power.draw", "--format=csv,noheader,nounits"];

/** Each gives a command, and the memory in MiB at each reading in its output. */
const READERS: Record<string, [string[], (output: string) => number[]]> = {
  "nvidia-smi, every 200 ms": [
    ["nvidia-smi", ...QUERY, "--loop-ms=200"],
    (output) => output.match(/^\d+/gm)?.map(Number) ?? [],
  ],
  jobgauge: [
    [gpuReaderPath, "200", "power", "/sys", "/proc"],
    (output) => output.match(/(?<=^process \d+ )\d+/gm)?.map((bytes) => Number(bytes) / MiB) ?? [],
  ],
};

async function shareOfCore(command: string[]): Promise<number> {
  const reader = start(command);
  reader.stdout.resume();
  await sleep(TURN_MS / 2);
  const before = cpuSecondsOf(reader);
  await sleep(TURN_MS);
  const seconds = cpuSecondsOf(reader) - before;
  reader.kill();
  return seconds / (TURN_MS / 1000);
}

/** Each spike has a size of its own, by which it is known. The readers run side by side. */
async function spikesSeen(workload: string, heldMs: number): Promise<number[]> {
  const readers = Object.values(READERS).map(([command, parse]) => {
    const child = start(command);
    return { child, readings: text(child.stdout).then(parse) };
  });
  const spike = (index: number): string[] => [
    `rest:${400 + ((index * 37) % 200)}`,
    `take:${SPIKE_MIB + 256 * index}`,
    `rest:${heldMs}`,
    "free",
  ];
  const job = start([workload, "take:1", ...Array.from({ length: SPIKES }, (_, index) => spike(index)).flat()]);
  await once(job, "exit");
  for (const { child } of readers) child.kill("SIGINT");
  const all = await Promise.all(readers.map(({ readings }) => readings));
  return all.map((readings) => new Set(readings.filter((size) => size > SPIKE_MIB).map((size) => size >> 8)).size);
}

export async function gpu(): Promise<void> {
  if (!existsSync("/dev/nvidiactl")) {
    console.log("\nThere is no NVIDIA GPU to measure.");
    return;
  }
  const workload = compileCudaWorkload(join(import.meta.dirname, "..", ".."));
  const name = execFileSync("nvidia-smi", ["--query-gpu=name,driver_version", "--format=csv,noheader"]);

  const job = start([workload, "take:1024", "busy:50:600000"]);
  const turns = Object.entries(READERS).map(([label, [command]]) => [label, () => shareOfCore(command)] as const);
  const costs = await alternate(5, Object.fromEntries(turns));
  job.kill();
  await once(job, "exit");

  const seen: number[][] = [];
  for (const heldMs of HELD_MS) seen.push(await spikesSeen(workload, heldMs));
  printTable(`Reading ${name.toString().trim()}, and the spikes seen of ${SPIKES}`, [
    ["of a core", "against nvidia-smi", ...HELD_MS.map((ms) => `${ms} ms`), ""],
    ...costs.map(([label, shares], index) => [
      formatShare(median(shares)),
      formatRatio(shares, costs[0]?.[1] ?? []),
      ...seen.map((counts) => String(counts[index])),
      label,
    ]),
  ]);
}
