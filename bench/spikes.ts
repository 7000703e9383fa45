// How often a short spike is seen.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { MiB } from "../src/base/units.js";
import { countCatches } from "../src/core/rate-bench/catches.js";
import type { Spike } from "../src/core/rate-bench/spiker.js";
import { planSpikes } from "../src/core/rate-bench/trial.js";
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

/** Each spike pushes cache out, so the limit is filled again before the next. */
export async function spikesInCache(): Promise<void> {
  const file = join(import.meta.dirname, "cache-filler");
  try {
    await withJob("nested", (job) => {
      job.cgroup.limit(400 * MiB);
      // A sparse file: reading it fills the cache and needs no disk.
      execFileSync("truncate", ["-s", "400M", file]);
      const [program = "", ...words] = new Cgroup(dirsOfProcess(job.spiker.pid)).enter(["cat", file]);
      return compare("a nested Slurm job whose 400 MiB limit is full of cache", job, () =>
        execFileSync(program, words, { stdio: "ignore" }),
      );
    });
  } finally {
    rmSync(file, { force: true });
  }
}
