// What it adds to follow a job's programs, as the job has more processes.
import { setTimeout as sleep } from "node:timers/promises";
import { jobgaugeRunOn } from "./contenders.js";
import { formatShare, withNode } from "./node.js";
import { formatMedian, mean, median, printTable } from "./rounds.js";
import { contend, takeTurns } from "./turns.js";

const TURNS = 7;
const TURN_MS = 6000;
const AGE_MS = 30_000;
const CROWD = 5000;
const CROWD_MS = 20_000;
const SLEEPS = "sleep infinity &";

/** The job runs `line` so many times, and ends all that it has started when it is ended. */
function jobOf(copies: number, line: string): string[] {
  const script = `trap 'kill 0' TERM; for _ in $(seq ${copies}); do ${line} done; echo ready; wait`;
  return ["setsid", "sh", "-c", script];
}

/** Each job has a cgroup of its own, so that none is another's neighbour. */
export function processesCost(): Promise<void> {
  return withNode(async (node) => {
    let id = 0;
    const sampled = (job: string[], ...options: string[]): string[] =>
      node
        .slurmJob(++id)
        .slurmTask("batch")
        .enter(jobgaugeRunOn(job, ...options));

    const results = await takeTurns(
      TURNS,
      Object.entries({
        "a shell and one process": sampled(jobOf(1, SLEEPS)),
        "10 processes": sampled(jobOf(9, SLEEPS)),
        "10 processes, of which one ends every 0.2 s": sampled(jobOf(5, "while :; do sleep 1; done & sleep 0.2;")),
      }),
      () => sleep(TURN_MS),
      AGE_MS,
      () => true,
    );
    const baseline = results[0]?.cpuShares ?? [];
    const percent = (share: number): string => `${(100 * share).toFixed(2)}%`;
    printTable("What following a job's processes adds", [
      ["of a core", "mean", "added", ""],
      ...results.map(({ name, cpuShares }) => [
        percent(median(cpuShares)),
        percent(mean(cpuShares)),
        formatMedian(
          cpuShares.map((share, round) => share - (baseline[round] ?? 0)),
          percent,
        ),
        name,
      ]),
    ]);

    const rows = [["of a core", "ticks/s", ""]];
    for (const options of [[], ["--interval", "1ms"], ["--scope", "tree"]]) {
      const command = sampled(jobOf(CROWD, SLEEPS), ...options);
      const { cpuSecondsPerTick, rateHz } = await contend(command, () => sleep(CROWD_MS));
      rows.push([formatShare(cpuSecondsPerTick * rateHz), rateHz.toFixed(0), options.join(" ")]);
    }
    printTable(`A job of ${CROWD} processes`, rows);
  });
}
