// What a job leaves behind under a real Slurm when it is an array, is requeued or is cancelled.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MiB } from "../harness/figures.js";
import { asNobody, publicInstallation } from "../harness/fixtures.js";
import { execute } from "../harness/process.js";
import { readAll } from "../harness/recordings.js";
import { restartNow, submit } from "../harness/slurm.js";

test.for([[["--array=2,13"], 2] as const, [[], 1] as const])(
  "with %j, names are filled in as sbatch does",
  async ([options, count]) => {
    const pattern = "n-%A_%a-%4j-%J-%N-%n-%s-%2t-%u-%x";
    const script = `jobgauge run --summary ${pattern}.json true`;
    const job = await submit(script, "--mem=100M", "--job-name=align", `--output=${pattern}.out`, ...options);
    await job.ended();
    const stems = (ending: string) => readdirSync(job.folder).flatMap((name) => name.split(ending).slice(0, -1));
    expect(stems(".out")).toHaveLength(count);
    expect(stems(".json").filter((stem) => stem !== "package")).toEqual(stems(".out"));
  },
);

test("a requeued job runs again, and both of its recordings are kept", async () => {
  const script = `exec jobgauge run --record job-%j.jgr -- sh -c 'echo started; [ "$SLURM_RESTART_COUNT" ] || sleep 600'`;
  const job = await submit(script, "--mem=100M");
  await expect.poll(job.output).toContain("started");
  await execute(["scontrol", "requeue", job.id]);
  await restartNow(job.id);
  await expect.poll(job.output).toContain("(exit 0");
  await job.ended();
  const exitIn = async (name: string) => (await readAll(join(job.folder, name))).summary.exit;
  expect(await exitIn(`job-${job.id}.jgr`)).toEqual({ code: null, signal: "SIGTERM" });
  expect(await exitIn(`job-${job.id}.run2.jgr`)).toEqual({ code: 0, signal: null });
});

test("a job that is killed outright leaves a summary that is marked incomplete", async () => {
  const job = await submit("jobgauge run --summary summary.json -- workload take:120 signals\ntrue", "--mem=500M");
  await expect.poll(() => job.summary().memory.peakNeededBytes).toBeGreaterThan(119 * MiB);
  await execute(["scancel", job.id]);
  await job.ended();
  expect(job.summary()).toMatchObject({ complete: false, exit: null, postMortem: null, request: { guess: true } });
  expect(job.summary().request.memoryBytes).toBeGreaterThanOrEqual(500 * MiB);
});

test("one line at the top measures a script, and its table has the job's name even after a cancel", async () => {
  const { folder } = publicInstallation();
  const script =
    "#!/usr/bin/env -S jobgauge run -- bash\n#SBATCH --mem=200M -J align\njobgauge-mark waits\necho up\nsleep 600\n";
  writeFileSync(join(folder, "job.sh"), script);
  const sbatch = ["sbatch", "--parsable", "-D", folder, "-o", "output", join(folder, "job.sh"), "input"];
  const id = (await execute(asNobody([`PATH=${folder}/dist/bin:/usr/bin:/bin`, ...sbatch]))).stdout.trim();
  const output = async () => (await execute(["cat", join(folder, "output")])).stdout;
  await expect.poll(output, { interval: 100 }).toContain("up\n");
  await execute(["scancel", id]);
  await expect
    .poll(output, { interval: 100 })
    .toMatch(/jobgauge: align input \(killed by SIGTERM.*waits\n.*of 200 MiB/s);
});
