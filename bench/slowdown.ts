// How much longer a job takes for being sampled.
import { execFileSync } from "node:child_process";
import { MiB } from "../src/base/units.js";
import { floor, jobgaugeRun, wakeUps } from "./contenders.js";
import { type Job, withJob } from "./jobs.js";
import { withNode } from "./node.js";
import { formatMedian, printTable, ratiosOf } from "./rounds.js";
import { type Turns, takeTurns } from "./turns.js";

// The machine's speed drifts by several times what is looked for, so the turns are short and many.
const ROUNDS = 401;
const COMPUTE_ROUNDS = 121;
const IDLE = ["sh", "-c", `trap 'kill $!; echo {}; exit' TERM; echo ready; sleep infinity & wait`];

/** The seconds that it takes to fault in 256 MiB of small pages and free them. */
async function faultingSeconds({ spiker }: Job): Promise<number> {
  const [spike] = await spiker.make([{ sizeBytes: 256 * MiB, holdMs: 0, restMs: 0, hugePages: false }]);
  return spike ? spike.endedSeconds - spike.beganSeconds : Number.NaN;
}

function computingSeconds(): number {
  const began = performance.now();
  let state = 1;
  for (let step = 0; step < 1e8; step++) state = (Math.imul(state, 48_271) + step) | 0;
  // The result is used, so that the loop cannot be left out.
  return (performance.now() - began) / 1000 + (state & 1) * 1e-12;
}

function printSlowdowns(title: string, results: Turns<number>[]): void {
  const alone = results.find(({ name }) => name === "alone")?.values ?? [];
  const rows = results
    .filter(({ name }) => name !== "alone")
    .map(({ name, values }) => [
      formatMedian(ratiosOf(values, alone), (ratio) => `${(100 * (ratio - 1)).toFixed(1)}%`),
      name,
    ]);
  printTable(title, rows);
}

export function slowdown(): Promise<void> {
  return withJob("nested", async (job) => {
    execFileSync("taskset", ["-cp", "0", `${job.spiker.pid}`]);
    const on = (cpu: number, command: string[]): string[] => job.script.enter(["taskset", "-c", `${cpu}`, ...command]);
    const commands = Object.entries({
      "jobgauge run, with a core to spare": on(1, jobgaugeRun("--scope", "job")),
      "nothing, for the noise": on(1, IDLE),
      alone: on(1, IDLE),
      "jobgauge run, on the job's only core": on(0, jobgaugeRun("--scope", "job")),
      "the floor, on the job's only core": on(0, floor(job.cgroup)),
      "wake-ups that read nothing, on the job's only core": on(0, wakeUps()),
    });
    const results = await takeTurns(ROUNDS, commands, () => faultingSeconds(job));
    printSlowdowns("How much slower a job of page faults runs beside a sampler", results);
  });
}

/** This process does the arithmetic, so the job's own memory is steady. */
export function computeSlowdown(): Promise<void> {
  return withNode(async (node) => {
    const cpus =
      execFileSync("taskset", ["-cp", `${process.pid}`], { encoding: "utf8" })
        .split(" ")
        .at(-1)
        ?.trim() ?? "0";
    // Each has a job of its own, so that none is another's neighbour.
    let id = 0;
    const on = (command: string[]): string[] =>
      node
        .slurmJob(++id)
        .slurmTask("batch")
        .enter(["taskset", "-c", "0", ...command]);
    const commands = Object.entries({
      alone: on(IDLE),
      "nothing, for the noise": on(IDLE),
      "jobgauge run": on(jobgaugeRun()),
      "jobgauge run --interval 1ms": on(jobgaugeRun("--interval", "1ms")),
    });
    execFileSync("taskset", ["-cp", "0", `${process.pid}`]);
    try {
      const results = await takeTurns(COMPUTE_ROUNDS, commands, async () => computingSeconds());
      printSlowdowns("How much slower arithmetic runs on a core that it shares with a sampler", results);
    } finally {
      execFileSync("taskset", ["-cp", cpus, `${process.pid}`]);
    }
  });
}
