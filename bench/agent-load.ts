// What the agent costs and catches on a full node.
import { execFile } from "node:child_process";
import { rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { formatBytes, formatSeconds, MiB } from "../src/base/units.js";
import { Spiker } from "../src/core/rate-bench/spiker.js";
import { jobMetrics, scrape } from "../test/harness/scrape.js";
import { floor } from "./contenders.js";
import { formatShare, loadOf, makeQuietJobs, type RunningAgent, type SlurmJob, withAgent, withNode } from "./node.js";
import { median, printTable } from "./rounds.js";
import { contend } from "./turns.js";

const SPIKES = 40;
const SPIKE_BYTES = 200 * MiB;
/** The agent's start-up is not part of its steady cost, and nor is the garbage that V8 then collects. */
const SETTLE_MS = 20_000;
const CROWDED_MS = 59_000;

/** The share of a core that the floor takes for one job at 1 kHz. */
async function floorShare([job]: SlurmJob[]): Promise<number> {
  if (!job) throw new Error("there is no job");
  const { cpuSecondsPerTick, rateHz } = await contend(floor(job.cgroup), () => sleep(3000));
  return cpuSecondsPerTick * rateHz;
}

/** A sparse file of its own: reading it fills the cache, and needs no disk. */
async function fillWithCache(job: SlurmJob, limitMiB: number, files: string[]): Promise<void> {
  const file = join(import.meta.dirname, `cache-filler-${job.id}`);
  files.push(file);
  writeFileSync(file, "");
  truncateSync(file, 1.125 * limitMiB * MiB);
  job.cgroup.limit(limitMiB * MiB);
  const [program = "", ...words] = job.task.enter(["sh", "-c", 'cat "$0" >/dev/null', file]);
  await promisify(execFile)(program, words);
}

/** Makes one spike in each job, half of them in huge pages, which grow faster. Returns how many were reported within 5%. */
async function spikeEach(agent: RunningAgent, jobs: SlurmJob[], inCache: boolean, sizeBytes: number): Promise<number> {
  const spiker = await Spiker.start();
  for (const [index, job] of jobs.entries()) {
    const files: string[] = [];
    if (inCache) await fillWithCache(job, 400, files);
    job.task.add(spiker.pid);
    await spiker.make([{ sizeBytes, holdMs: 5, restMs: 300 + Math.random() * 100, hugePages: index % 2 === 0 }]);
    for (const file of files) rmSync(file);
  }
  // A spike that only the watermark shows is found with the next reading of the CPU time.
  await sleep(2500);
  await spiker.close();
  const metrics = await scrape(agent.url);
  const errorOf = ({ id }: SlurmJob): number =>
    (metrics.get(jobMetrics("memory_needed_peak_bytes", id)) ?? 0) / sizeBytes - 1;
  return jobs.filter((job) => Math.abs(errorOf(job)) <= 0.05).length;
}

export function quietNode(): Promise<void> {
  return withNode(async (node) => {
    const jobs = makeQuietJobs(node, 128);
    await sleep(2000);
    const baseline = await floorShare(jobs);
    const rows = [["cpu", "worst 10 s", "to the floor", `caught of ${SPIKES}`, ""]];
    await withAgent(node, [], async (agent) => {
      const trial = async (
        name: string,
        victims: SlurmJob[],
        inCache: boolean,
        sizeBytes = SPIKE_BYTES,
      ): Promise<void> => {
        let caught = "";
        const { mean, worstTenSeconds } = await loadOf(agent, async () => {
          if (victims.length > 0) caught = String(await spikeEach(agent, victims, inCache, sizeBytes));
          else await sleep(20_000);
        });
        rows.push([formatShare(mean), formatShare(worstTenSeconds), (mean / baseline).toFixed(2), caught, name]);
      };
      await sleep(SETTLE_MS);
      await trial("all quiet", [], false);
      await trial("a spike of 20 MiB in one job after another", jobs.slice(0, SPIKES), false, 20 * MiB);
      await trial("a spike of 200 MiB in one job after another", jobs.slice(0, SPIKES), false);
      await trial("the same, in a limit full of cache", jobs.slice(SPIKES, 2 * SPIKES), true);

      const files: string[] = [];
      for (const job of jobs.slice(0, -SPIKES)) await fillWithCache(job, 16, files);
      await sleep(SETTLE_MS);
      await trial(`a spike, while ${128 - SPIKES} other jobs are full of cache`, jobs.slice(-SPIKES), false).finally(
        () => {
          for (const file of files) rmSync(file);
        },
      );
    });
    printTable(`The agent on 128 Slurm jobs. The floor, on one of them, takes ${formatShare(baseline)}`, rows);
  });
}

async function crowdedRow(agent: RunningAgent, baseline: number): Promise<string[]> {
  await sleep(SETTLE_MS);
  const readings = async (): Promise<number> => (await scrape(agent.url)).get(jobMetrics("samples_total", 500)) ?? 0;
  const before = await readings();
  const load = await loadOf(agent, () => sleep(CROWDED_MS));
  const intervalSeconds = CROWDED_MS / 1000 / ((await readings()) - before);
  const seconds: number[] = [];
  for (let round = 0; round < 7; round++) {
    await sleep(1100);
    const began = performance.now();
    await (await fetch(agent.url)).arrayBuffer();
    seconds.push((performance.now() - began) / 1000);
  }
  const metrics = await scrape(agent.url);
  return [
    String(metrics.get("jobgauge_agent_jobs")),
    formatShare(load.mean),
    formatShare(load.worstTenSeconds),
    (load.mean / baseline).toFixed(2),
    formatSeconds(intervalSeconds),
    `${formatSeconds(median(seconds))} (${formatSeconds(Math.max(...seconds))})`,
    formatBytes(metrics.get("process_resident_memory_bytes") ?? Number.NaN),
  ];
}

export function crowdedNode(): Promise<void> {
  return withNode(async (node) => {
    const baseline = await floorShare(makeQuietJobs(node, 1000));
    const rows = [["jobs", "cpu", "worst 10 s", "to the floor", "interval", "scrape (worst)", "resident", ""]];
    for (const options of [[], ["--dialect", "jobstats"]]) {
      rows.push([...(await withAgent(node, options, (agent) => crowdedRow(agent, baseline))), options.join(" ")]);
    }
    printTable(`The agent on 1,000 Slurm jobs. The floor, on one of them, takes ${formatShare(baseline)}`, rows);
  });
}
