// What a tick costs, and how many are delivered.
import { setTimeout as sleep } from "node:timers/promises";
import { formatSeconds } from "../src/support/units.js";
import {
  contend,
  floor,
  jobgaugeRun,
  jsTimer,
  library,
  pidusage,
  pythonThread,
  type Result,
  usageAlone,
  WARM_UP_MS,
} from "./contenders.js";
import { churn, type Job, withJob } from "./jobs.js";
import { start } from "./processes.js";
import { alternate, formatRatio, median, printTable } from "./rounds.js";

const ROUNDS = 11;
const SECONDS = 2;

const costs = (results: Result[]): number[] => results.map((result) => result.cpuSecondsPerTick);
const rates = (results: Result[]): number[] => results.map((result) => result.rateHz);

function compare(title: string, job: Job, others: Record<string, string[]>): Promise<void> {
  return compareCosts(title, job, { floor: floor(job.cgroup), "jobgauge run": jobgaugeRun(), ...others });
}

/** The first of `contenders` is the baseline. */
export async function compareCosts(title: string, job: Job, contenders: Record<string, string[]>): Promise<void> {
  const commands = Object.entries(contenders);
  const results = await alternate(
    ROUNDS,
    Object.fromEntries(
      commands.map(([name, command]) => [name, () => contend(job.script.enter(command), () => sleep(SECONDS * 1000))]),
    ),
  );
  const baseline = results[0]?.[1] ?? [];
  printTable(title, [
    ["cpu/tick", "ratio", "ticks/s", "ratio", ""],
    ...results.map(([name, each]) => [
      formatSeconds(median(costs(each))),
      formatRatio(costs(each), costs(baseline)),
      median(rates(each)).toFixed(0),
      formatRatio(rates(each), rates(baseline)),
      name,
    ]),
  ]);
}

export async function flatCost(): Promise<void> {
  await withJob("flat", (job) => {
    churn(job);
    return compare("1 kHz on a flat job whose memory never rests", job, {
      "Python thread": pythonThread(job.cgroup),
      "JavaScript timer": jsTimer(job.cgroup),
      pidusage: pidusage(job.spiker.pid),
    });
  });
}

export async function nestedCost(): Promise<void> {
  await withJob("nested", (job) => {
    churn(job);
    return compare("1 kHz on a nested Slurm job whose memory never rests", job, {});
  });
}

export async function steadyCost(): Promise<void> {
  await withJob("nested", (job) =>
    compare("1 kHz on a nested Slurm job whose memory is steady", job, {
      "the floor, reading usage alone": usageAlone(job.cgroup),
    }),
  );
}

export async function fastest(): Promise<void> {
  await withJob("flat", (job) => {
    churn(job);
    return compareCosts("10 kHz on a flat job whose memory never rests", job, {
      floor: floor(job.cgroup, 100),
      "jobgauge run": jobgaugeRun("--interval", "100us"),
    });
  });
}

/** A blocked event loop takes a core, so the floor gets a spinning process for company. */
export async function blockedLoop(): Promise<void> {
  await withJob("flat", async (job) => {
    churn(job);
    const results = await alternate(ROUNDS, {
      "floor, beside a spinning process": async () => {
        const spinner = start(["sh", "-c", "while :; do :; done"]);
        return contend(floor(job.cgroup), () => sleep(SECONDS * 1000)).finally(() => spinner.kill());
      },
      "watch(), event loop spinning": () =>
        contend(library(job.cgroup, SECONDS + WARM_UP_MS / 1000), () => sleep(SECONDS * 1000)),
    });
    const baseline = rates(results[0]?.[1] ?? []);
    printTable("Ticks at 1 kHz with the event loop blocked", [
      ["ticks/s", "to the floor", ""],
      ...results.map(([name, each]) => [median(rates(each)).toFixed(0), formatRatio(rates(each), baseline), name]),
    ]);
  });
}
