// How often a short spike is seen.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Gauge, type Samples, watch } from "../src/api/index.js";
import { formatPercent, MiB } from "../src/base/units.js";
import { countCatches } from "../src/core/rate-bench/catches.js";
import type { Spike } from "../src/core/rate-bench/spiker.js";
import { afterRests, LATE_SECONDS, planSpikes } from "../src/core/rate-bench/trial.js";
import { Cgroup, dirsOfProcess } from "../test/harness/cgroups.js";
import { jsTimer, library, pidusage, pythonThread } from "./contenders.js";
import { type Job, withJob } from "./jobs.js";
import { printTable } from "./rounds.js";
import { contend } from "./turns.js";

const HOLDS_MS = [0, 1, 2, 5];
const EACH = 40;

async function compare(title: string, job: Job, before: () => void = () => {}): Promise<void> {
  const commands = {
    jobgauge: library(job.cgroup),
    "Python thread": pythonThread(job.cgroup),
    "JavaScript timer": jsTimer(job.cgroup),
    pidusage: pidusage(job.spiker.pid),
  };
  const rows = [[...HOLDS_MS.map((ms) => `${ms} ms`), ""]];
  for (const [name, command] of Object.entries(commands)) {
    const spikes: Spike[] = [];
    const { trace } = await contend(command, async () => {
      for (const plan of planSpikes(HOLDS_MS, EACH, 200 * MiB)) {
        before();
        spikes.push(...(await job.spiker.make([plan])));
      }
    });
    if (!trace) throw new Error(`${name} gave no samples`);
    rows.push([...countCatches(spikes, trace).map(({ caught }) => String(caught)), name]);
  }
  printTable(`Spikes of 200 MiB caught out of ${EACH}, by how long they were held: ${title}`, rows);
}

export async function spikes(): Promise<void> {
  await withJob("flat", (job) => compare("a flat job", job));
  await withJob("nested", (job) => compare("a nested Slurm job", job));
}

/** Gives `use` a function that fills the job's limit with cache. Each spike pushes cache out, so it is called before each. */
async function withFullLimit<T>(job: Job, use: (fill: () => void) => Promise<T>): Promise<T> {
  const file = join(import.meta.dirname, "cache-filler");
  job.cgroup.limit(400 * MiB);
  // A sparse file: reading it fills the cache and needs no disk.
  execFileSync("truncate", ["-s", "400M", file]);
  const [program = "", ...words] = new Cgroup(dirsOfProcess(job.spiker.pid)).enter(["cat", file]);
  try {
    return await use(() => execFileSync(program, words, { stdio: "ignore" }));
  } finally {
    rmSync(file, { force: true });
  }
}

export function spikesInCache(): Promise<void> {
  const title = "a nested Slurm job whose 400 MiB limit is full of cache";
  return withJob("nested", (job) => withFullLimit(job, (fill) => compare(title, job, fill)));
}

const KINDS = [200, 64].flatMap((size) => [false, true].map((hugePages) => ({ sizeBytes: size * MiB, hugePages })));

/** Gives, for each kind of spike, how many were caught, and last the share of the time that was rested. */
async function catchAfterRests(job: Job, before: (gauge: Gauge) => unknown): Promise<string[]> {
  const batches: Samples[] = [];
  const gauge = watch({ cgroup: job.cgroup.memoryDir, onSamples: (samples) => batches.push(samples) });
  const made: Spike[] = [];
  for (const kind of KINDS) {
    for (const plan of afterRests(planSpikes([2], EACH, kind.sizeBytes))) {
      await before(gauge);
      made.push(...(await job.spiker.make([{ ...plan, ...kind }])));
      await sleep(1000 * LATE_SECONDS);
    }
  }
  const stoppedAt = Number(process.hrtime.bigint()) / 1e9;
  const { sampling, wallSeconds } = await gauge.stop();
  const samples = batches.flatMap(({ seconds, neededBytes }) =>
    Array.from(seconds, (since, row) => ({ time: stoppedAt - wallSeconds + since, bytes: neededBytes[row] ?? 0 })),
  );
  const trace = { seconds: samples.map(({ time }) => time), neededBytes: samples.map(({ bytes }) => bytes) };
  return [
    ...KINDS.map(
      (_, index) => `${countCatches(made.slice(index * EACH, (index + 1) * EACH), trace, LATE_SECONDS)[0]?.caught}`,
    ),
    formatPercent((sampling.restedSeconds ?? 0) / wallSeconds),
  ];
}

export async function spikesAfterRest(): Promise<void> {
  const cases: Record<string, () => Promise<string[]>> = {
    flat: () => withJob("flat", (job) => catchAfterRests(job, () => {})),
    nested: () => withJob("nested", (job) => catchAfterRests(job, () => {})),
    "nested, in a limit full of cache": () =>
      withJob("nested", (job) => withFullLimit(job, (fill) => catchAfterRests(job, fill))),
    "nested, each in a phase after a larger one": () =>
      withJob("nested", async (job) => {
        await job.spiker.make([{ sizeBytes: 400 * MiB, holdMs: 0, restMs: 0, hugePages: true }]);
        return catchAfterRests(job, (gauge) => gauge.mark("spike"));
      }),
  };
  const headings = KINDS.map(({ sizeBytes, hugePages }) => `${sizeBytes / MiB} MiB${hugePages ? " huge" : ""}`);
  const rows: string[][] = [];
  for (const [name, run] of Object.entries(cases)) rows.push([...(await run()), name]);
  printTable(`Spikes held for 2 ms after 0.6 s of stillness, caught out of ${EACH}`, [
    [...headings, "rested", ""],
    ...rows,
  ]);
}
