// The agent beside a real Slurm, read through a real Prometheus. The sandbox has a network of its own.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { assert, expect, test, vi } from "vitest";
import { Agent, type JobLine, jobsIn } from "../harness/agent.js";
import { root } from "../harness/build-workload.js";
import { expectCpu, expectJobMiB, expectMiB, MiB, phaseOf } from "../harness/figures.js";
import { asNobody, publicInstallation, scratchFolder } from "../harness/fixtures.js";
import { StandInGpus } from "../harness/gpus.js";
import { execute, jobgauge, Running } from "../harness/process.js";
import { submit } from "../harness/slurm.js";

const PROMETHEUS = "127.0.0.1:9090";
const PATIENCE = { timeout: 60_000, interval: 200 };

function startPrometheus(): Running {
  const folder = scratchFolder();
  const config = {
    global: { scrape_interval: "1s", evaluation_interval: "1s" },
    rule_files: [join(root, "integrations/prometheus/alerts.yml")],
    scrape_configs: [
      { job_name: "jobgauge", static_configs: [{ targets: ["127.0.0.1:9306"], labels: { cluster: "test" } }] },
    ],
  };
  writeFileSync(join(folder, "config.yml"), JSON.stringify(config));
  const options = {
    "config.file": join(folder, "config.yml"),
    "storage.tsdb.path": join(folder, "data"),
    "web.listen-address": PROMETHEUS,
  };
  return new Running(["prometheus", ...Object.entries(options).map(([name, value]) => `--${name}=${value}`)]);
}

async function query(expression: string): Promise<{ labels: Record<string, string>; value: number }[]> {
  const response = await fetch(`http://${PROMETHEUS}/api/v1/query?query=${encodeURIComponent(expression)}`);
  const { data, error } = JSON.parse(await response.text());
  if (error) throw new Error(`${expression}: ${error}`);
  return data.result.map(({ metric, value }: { metric: object; value: string[] }) => ({
    labels: metric,
    value: Number(value[1]),
  }));
}

const valueOf = async (expression: string) => (await query(expression))[0]?.value;

test("ordinary jobs get their true figures, in Prometheus and from jobgauge jobs", async () => {
  const stateDir = join(scratchFolder(), "state");
  const gpus = new StandInGpus(["gpu GPU-a 16000 0 60", "gpu GPU-b 16000 0 60"]);
  const agent = await new Agent([
    ...gpus.words,
    jobgauge,
    "agent",
    "--state-dir",
    stateDir,
    "--dialect",
    "jobstats",
    "--dialect-peaks",
    // A guard that is only watching gives the dashboard its figures.
    "--guard-pool=1M",
    "--guard-dry-run",
    `--guard-state-dir=${join(scratchFolder(), "guard")}`,
  ]).ready();
  expect(agent.url).toBe("http://127.0.0.1:9306/metrics");
  startPrometheus();
  await vi.waitFor(async () => expect(await valueOf("up")).toBe(1), PATIENCE);

  const run = async (script: string, ...options: string[]) => {
    const job = await submit(script, ...options);
    await job.ended();
    return job;
  };
  // Each of these rests until the agent samples it at the low rate of a quiet job, and then has one spike.
  const spiking: Awaited<ReturnType<typeof run>>[] = [];
  while (spiking.length < 3)
    spiking.push(await run("sleep 2.5; workload take:200 spin:5 free; sleep 2.5", "--mem=1000M"));
  const steps = await run(
    `srun -n 2 workload take:150 spin:1000
    srun -n 1 workload take:40 cache:300:$PWD/file
    jobgauge run --summary summary.json -- srun -n 1 workload take:80 spin:1000
    srun -n 1 workload spin:500`,
    "--mem=1000M",
    "--ntasks=2",
  );
  const array = await run("workload take:$((60 + 60 * SLURM_ARRAY_TASK_ID)) spin:200", "--mem=500M", "--array=0-1");
  const killed = await run("exec workload take:500", "--mem=200M");
  const survivor = await run("srun --mem=100M workload take:500; true", "--mem=1000M");
  expect((await execute(["scontrol", "show", "job", survivor.id])).stdout).toContain("JobState=COMPLETED");
  await vi.waitFor(async () => expect(await valueOf("jobgauge_agent_jobs_finished_total")).toBe(8), PATIENCE);

  const peakOf = (id: string) => valueOf(`jobgauge_job_memory_needed_peak_bytes{jobid="${id}"}`);
  // The agent catches 38 to 40 of 40 such spikes, so one miss in three is within what docs/performance.md promises.
  const peaks = await Promise.all(spiking.map(async ({ id }) => ({ id, bytes: (await peakOf(id)) ?? Number.NaN })));
  const [spike = assert.fail(), second] = peaks.toSorted((a, b) => b.bytes - a.bytes);
  expectJobMiB(spike.bytes, 200);
  expectJobMiB(second?.bytes, 200);
  expectJobMiB(await peakOf(steps.id), 300);
  // The last element of an array keeps the array's own number.
  expectJobMiB(await peakOf(String(Number(array.id) + 1)), 60);
  expectJobMiB(await peakOf(array.id), 120);
  expect(await valueOf(`jobgauge_job_memory_limit_bytes{jobid="${killed.id}"}`)).toBe(200 * MiB);
  const jobidsOf = async (expression: string) =>
    (await query(expression)).map(({ labels }) => labels.jobid ?? "").toSorted();
  const bothKilled = [killed.id, survivor.id].toSorted();
  expect(await jobidsOf("jobgauge_job_oom_kills_total > 0")).toEqual(bothKilled);
  await expect.poll(() => jobidsOf('ALERTS{alertname="JobgaugeJobOutOfMemory",user="nobody"}')).toEqual(bothKilled);
  // As jobstats asks for a job's memory.
  const whole = `{cluster="test",jobid="${spike.id}",step="",task=""}`;
  expectJobMiB(
    await valueOf(`max_over_time((cgroup_memory_rss_bytes${whole} + cgroup_memory_shmem_bytes${whole})[5m:1s])`),
    200,
  );

  await expect.poll(async () => (await jobsIn(stateDir)).some(({ overall }) => overall.running)).toBe(false);
  const listed = await execute(asNobody([publicInstallation().jobgauge, "jobs", "--json", "--state-dir", stateDir]));
  const records: JobLine[] = listed.stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const recordOf = ({ id }: { id: string }) => records.find(({ overall }) => overall.id === id) ?? assert.fail();
  expect(records.map(({ overall }) => [overall.user, overall.partial])).toEqual(
    Array.from({ length: 8 }, () => ["nobody", false]),
  );
  expect(recordOf(spike).overall).toMatchObject({
    requestedBytes: 1000 * MiB,
    memoryEfficiency: expect.closeTo(0.2, 1),
    oomKills: 0,
  });
  // Step 3 takes nothing, and so shows what the shell, srun and slurmstepd need, with their page tables and stacks.
  const peakOfStep = (step: number) => phaseOf(recordOf(steps), `step ${step}`).memory.peakNeededBytes;
  expectMiB(peakOfStep(0) - peakOfStep(3), 300);
  expectMiB(peakOfStep(1) - peakOfStep(3), 40);
  // To the agent, the jobgauge run around step 2 is part of the job.
  expectMiB(peakOfStep(2) - peakOfStep(3), 80 + steps.summary().memory.overheadBytes / MiB, 0.03);
  expectCpu(phaseOf(recordOf(steps), "step 2"), 1.1, 0.15);
  expectMiB(steps.summary().memory.peakNeededBytes - peakOfStep(3), 80);
  expect(recordOf(killed).postMortem).toMatchObject({ phase: "step batch", limit: { bytes: 200 * MiB } });
  expect(recordOf(survivor).postMortem).toMatchObject({
    phase: "step 0",
    limit: { bytes: 100 * MiB, owner: `step 0 of job ${survivor.id}` },
  });

  const { panels } = JSON.parse(readFileSync(join(root, "integrations/grafana/jobgauge.json"), "utf8"));
  const answers = new Map<string, number[]>();
  const unanswered = async (): Promise<string[]> => {
    const titles = new Set<string>();
    for (const { title, targets } of panels) {
      for (const { expr } of targets) {
        const filled = expr.replace(/\$(instance|user|jobid)/g, ".*").replace(/\$__(range|rate_interval)/g, "10m");
        const values = (await query(filled)).map(({ value }) => value);
        answers.set(title, values);
        if (values.length === 0) titles.add(title);
      }
    }
    return [...titles];
  };
  // The finished jobs are still in the metrics, and must be in no graph of the present.
  expect(await unanswered()).toEqual([
    "Needed memory, with spikes",
    "Share of the limit",
    "Charged memory",
    "CPU efficiency",
    "Who over-requests most",
    "Readings a second, for each job",
    "GPUs: share of the time busy",
    "GPUs: memory",
    "GPUs: held and idle",
  ]);
  expect(answers.get("Jobs")).toHaveLength(8);
  const running = await submit("sleep 600", "--mem=100M", "--gres=gpu:1");
  await expect.poll(unanswered, PATIENCE).toEqual([]);
  expect((await query("jobgauge_job_gpu_info")).map(({ labels }) => [labels.jobid, labels.uuid])).toEqual([
    [running.id, "GPU-a"],
  ]);
  await execute(["scancel", running.id]);
  expect(answers.get("Jobs with an OOM kill")).toEqual([2]);
  expectJobMiB(answers.get("Highest peaks")?.[0], 300);
});
