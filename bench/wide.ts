// What a job of many processes costs, and the rate that it is really sampled at.
import { setTimeout as sleep } from "node:timers/promises";
import { MiB } from "../src/base/units.js";
import { Spiker } from "../src/core/rate-bench/spiker.js";
import type { Cgroup } from "../test/harness/cgroups.js";
import { floor, jobgaugeRun, jobgaugeRunOn } from "./contenders.js";
import { formatShare, withNode } from "./node.js";
import { printTable } from "./rounds.js";
import { contend } from "./turns.js";

const WIDTH = 64;
const SECONDS = 15;

/** The children end with their parent's end of a pipe. Each holds 4 MiB, and with forks they share 200 more. */
const treeOf = (forks: boolean): string[] => [
  "python3",
  "-c",
  `import os, signal
shared = b"x" * (${forks ? 200 : 0} << 20)
alive, held = os.pipe()
for _ in range(${WIDTH - 1}):
    if os.fork() == 0:
        os.dup2(alive, 0)
        os.close(held)
        own = b"y" * (4 << 20)
        ${forks ? "os._exit(len(os.read(0, 1)))" : 'os.execvp("cat", ["cat"])'}
print("ready", flush=True)
signal.pause()`,
];

async function shareAndRate(command: string[]): Promise<[share: number, rateHz: number]> {
  const { cpuSecondsPerTick, rateHz } = await contend(command, () => sleep(SECONDS * 1000));
  return [cpuSecondsPerTick * rateHz, rateHz];
}

async function startTasks(job: Cgroup): Promise<Spiker[]> {
  const tasks = await Promise.all(Array.from({ length: WIDTH }, () => Spiker.start()));
  for (const [index, { pid }] of tasks.entries()) job.slurmTask(0, index).add(pid);
  return tasks;
}

function keepMoving(task: Spiker): void {
  const plan = () => ({ sizeBytes: 4 * MiB, holdMs: 100, restMs: 200 * Math.random(), hugePages: false });
  // The job is removed long before the last of them, and that fails this.
  task.make(Array.from({ length: 1000 }, plan)).catch(() => {});
}

export function wide(): Promise<void> {
  return withNode(async (node) => {
    const job = node.slurmJob(1);
    const script = job.slurmTask("batch");
    const [baseline] = await shareAndRate(floor(job));
    const rows = [["cpu", "to the floor", "ticks/s", ""]];
    const trial = async (name: string, command: string[]): Promise<void> => {
      const [share, rateHz] = await shareAndRate(script.enter(command));
      rows.push([formatShare(share), (share / baseline).toFixed(2), rateHz.toFixed(0), name]);
    };
    await trial(`a tree of ${WIDTH} programs`, jobgaugeRunOn(treeOf(false), "--scope", "tree"));
    await trial(`a tree of ${WIDTH} forks that share 200 MiB`, jobgaugeRunOn(treeOf(true), "--scope", "tree"));
    const tasks = await startTasks(job);
    await trial(`a Slurm job of ${WIDTH} steady tasks`, jobgaugeRun());
    tasks.forEach(keepMoving);
    await trial("the same, each taking and freeing 4 MiB five times a second", jobgaugeRun());
    printTable(`Wide jobs at 1 kHz. The floor, on one cgroup, takes ${formatShare(baseline)}`, rows);
  });
}
