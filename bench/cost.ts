// What sampling costs, and how many ticks are delivered.
import { setTimeout as sleep } from "node:timers/promises";
import { launcherPath } from "../src/base/package-files.js";
import { floor, jobgaugeRun, jsTimer, library, pidusage, pythonThread, usageAlone } from "./contenders.js";
import { churn, type Job, withJob } from "./jobs.js";
import { start } from "./processes.js";
import { alternate, formatMedian, formatRatio, mean, median, printTable, ratiosOf } from "./rounds.js";
import { contend, type Result, takeTurns, WARM_UP_MS } from "./turns.js";

const TURNS = { count: 61, ms: 500 };
/** A sampler at rest does much of its work in rare lumps, and a turn must be long enough to have its share of them. */
const LONG_TURNS = { count: 9, ms: 6000 };
/** In its first seconds a sampler saves its report often, and Node collects the garbage of its start. */
const AGE_MS = 30_000;
const BLOCKED_ROUNDS = 11;
const BLOCKED_MS = 2000;

const rates = (results: Result[]): number[] => results.map((result) => result.rateHz);

/** The spiker is no child of jobgauge's command, so by default it is a neighbour, which has to be read and left out. */
function compare(title: string, job: Job, others: Record<string, string[]>, turns = TURNS): Promise<void> {
  return compareCosts(
    title,
    job,
    { floor: floor(job.cgroup), "jobgauge run": jobgaugeRun("--scope", "job"), ...others },
    turns,
    (command) => command.includes(launcherPath),
  );
}

/** The first of `commands` is the baseline. Only jobgauge runs inside the job, where another sampler would be its neighbour. */
export async function compareCosts(
  title: string,
  job: Job,
  commands: Record<string, string[]>,
  turns = TURNS,
  isLeftRunning?: (command: string[]) => boolean,
): Promise<void> {
  const results = await takeTurns(
    turns.count,
    Object.entries(commands).map(([name, command]) => [
      name,
      command[0] === launcherPath ? job.script.enter(command) : command,
    ]),
    () => sleep(turns.ms),
    AGE_MS,
    isLeftRunning,
  );
  const [baseline] = results;
  if (!baseline) return;
  printTable(title, [
    ["of a core", "mean", "ratio", "ticks/s", "ratio", ""],
    ...results.map((each) => [
      ...[median, mean].map((average) => `${(100 * average(each.cpuShares)).toFixed(2)}%`),
      formatMedian(ratiosOf(each.cpuShares, baseline.cpuShares), (ratio) => ratio.toFixed(2)),
      each.rateHz.toFixed(0),
      (each.rateHz / baseline.rateHz).toFixed(2),
      each.name,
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

export async function steadyCost(layout: "flat" | "nested"): Promise<void> {
  await withJob(layout, (job) =>
    compare(
      `A ${layout} job whose memory is steady`,
      job,
      {
        "the floor, reading usage alone": usageAlone(job.cgroup),
      },
      LONG_TURNS,
    ),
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
    const results = await alternate(BLOCKED_ROUNDS, {
      "floor, beside a spinning process": async () => {
        const spinner = start(["sh", "-c", "while :; do :; done"]);
        return contend(floor(job.cgroup), () => sleep(BLOCKED_MS)).finally(() => spinner.kill());
      },
      "watch(), event loop spinning": () =>
        contend(library(job.cgroup, (BLOCKED_MS + WARM_UP_MS) / 1000), () => sleep(BLOCKED_MS)),
    });
    const baseline = rates(results[0]?.[1] ?? []);
    printTable("Ticks at 1 kHz with the event loop blocked", [
      ["ticks/s", "to the floor", ""],
      ...results.map(([name, each]) => [median(rates(each)).toFixed(0), formatRatio(rates(each), baseline), name]),
    ]);
  });
}
