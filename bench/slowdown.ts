// How much longer a job takes for being sampled.
import { execFileSync } from "node:child_process";
import { MiB } from "../src/support/units.js";
import { contend, floor, jobgaugeRun } from "./contenders.js";
import { type Job, withJob } from "./jobs.js";
import { alternate, median, printTable } from "./rounds.js";

const ROUNDS = 21;
const SPIKES = 8;
const IDLE = ["sh", "-c", `trap 'kill $!; echo {}; exit' TERM; echo ready; sleep infinity & wait`];

/** The seconds that it takes to fault in 256 MiB of small pages and free them: the median of several goes. */
async function faultingSeconds({ spiker }: Job): Promise<number> {
  const plan = { sizeBytes: 256 * MiB, holdMs: 0, restMs: 0, hugePages: false };
  const spikes = await spiker.make(Array.from({ length: SPIKES }, () => plan));
  return median(spikes.map(({ beganSeconds, endedSeconds }) => endedSeconds - beganSeconds));
}

/** The median of the rounds, and the ranks that bound it with 95% confidence. */
function formatSlowdown(seconds: number[], baseline: number[]): string {
  const percents = seconds.map((value, round) => 100 * (value / (baseline[round] ?? 0) - 1)).toSorted((a, b) => a - b);
  const rank = Math.floor((ROUNDS - 1.96 * Math.sqrt(ROUNDS)) / 2) - 1;
  return `${median(percents).toFixed(1)}% (${percents.at(rank)?.toFixed(1)} to ${percents.at(-1 - rank)?.toFixed(1)})`;
}

export function slowdown(): Promise<void> {
  return withJob("nested", async (job) => {
    execFileSync("taskset", ["-cp", "0", `${job.spiker.pid}`]);
    const beside = (cpu: number, command: string[]) => async (): Promise<number> => {
      let seconds = 0;
      await contend(job.script.enter(["taskset", "-c", `${cpu}`, ...command]), async () => {
        seconds = await faultingSeconds(job);
      });
      return seconds;
    };
    const [alone, ...others] = await alternate(ROUNDS, {
      alone: beside(1, IDLE),
      "jobgauge run, with a core to spare": beside(1, jobgaugeRun()),
      "jobgauge run, on the job's only core": beside(0, jobgaugeRun()),
      "the floor, on the job's only core": beside(0, floor(job.cgroup)),
      "nothing, for the noise": beside(1, IDLE),
    });
    printTable(
      "How much slower a job of page faults runs beside a sampler",
      others.map(([name, seconds]) => [formatSlowdown(seconds, alone?.[1] ?? []), name]),
    );
  });
}
