// How much longer a job takes for being sampled.
import { execFileSync } from "node:child_process";
import { MiB } from "../src/base/units.js";
import { floor, jobgaugeRun, wakeUps } from "./contenders.js";
import { type Job, withJob } from "./jobs.js";
import { formatMedian, printTable, ratiosOf } from "./rounds.js";
import { takeTurns } from "./turns.js";

// The machine's speed drifts by several times what is looked for, so the turns are short and many.
const ROUNDS = 401;
const IDLE = ["sh", "-c", `trap 'kill $!; echo {}; exit' TERM; echo ready; sleep infinity & wait`];

/** The seconds that it takes to fault in 256 MiB of small pages and free them. */
async function faultingSeconds({ spiker }: Job): Promise<number> {
  const [spike] = await spiker.make([{ sizeBytes: 256 * MiB, holdMs: 0, restMs: 0, hugePages: false }]);
  return spike ? spike.endedSeconds - spike.beganSeconds : Number.NaN;
}

export function slowdown(): Promise<void> {
  return withJob("nested", async (job) => {
    execFileSync("taskset", ["-cp", "0", `${job.spiker.pid}`]);
    const on = (cpu: number, command: string[]): string[] => job.script.enter(["taskset", "-c", `${cpu}`, ...command]);
    const commands = Object.entries({
      "jobgauge run, with a core to spare": on(1, jobgaugeRun()),
      "nothing, for the noise": on(1, IDLE),
      alone: on(1, IDLE),
      "jobgauge run, on the job's only core": on(0, jobgaugeRun()),
      "the floor, on the job's only core": on(0, floor(job.cgroup)),
      "wake-ups that read nothing, on the job's only core": on(0, wakeUps()),
    });
    const results = await takeTurns(ROUNDS, commands, () => faultingSeconds(job));
    const alone = results.find(({ name }) => name === "alone")?.values ?? [];
    printTable(
      "How much slower a job of page faults runs beside a sampler",
      results
        .filter(({ name }) => name !== "alone")
        .map(({ name, values }) => [
          formatMedian(ratiosOf(values, alone), (ratio) => `${(100 * (ratio - 1)).toFixed(1)}%`),
          name,
        ]),
    );
  });
}
