// One jobgauge for a job on two nodes. The second is another slurmd on this host, with cgroups of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, beforeEach, expect, test, vi } from "vitest";
import { expectMiB, MiB, requestMiB } from "../harness/figures.js";
import { asNobody, needsProgram, publicInstallation } from "../harness/fixtures.js";
import { execute, summaryIn } from "../harness/process.js";
import { AWAIT_ACCOUNTS, submit } from "../harness/slurm.js";

const WIDE = ["--partition=wide", "--nodes=2", "--ntasks=3", "--mem=600M"];
/** Ranks 0 and 1 are on the first node with 30 and 60 MiB, and rank 2 is on the second with 200 MiB. */
const RANKS = `sh -c 'set -- 30 60 200; shift $SLURM_PROCID; exec workload take:$1 spin:400'`;
const RUN = "jobgauge run --summary summary.json --";

beforeAll(() => {
  const slurmd = spawn("slurmd", ["-D", "-N", "node2"], { stdio: "ignore" });
  return async () => {
    slurmd.kill();
    await once(slurmd, "close");
  };
});

beforeEach(() =>
  vi.waitUntil(async () => (await execute(["sinfo", "-h", "-n", "node2", "-o", "%t"])).stdout === "idle\n", {
    timeout: 30_000,
    interval: 200,
  }),
);

test("each task has a row, the request fits the fullest node and holds, and the samplers' step is gone", async () => {
  const script = `${RUN} srun ${RANKS}; squeue -h -s -j $SLURM_JOB_ID -o 'left %j'`;
  const job = await submit(`${AWAIT_ACCOUNTS}\n${script}`, ...WIDE);
  await job.ended();
  const { jobNodes: nodes, ranks, programs, request } = job.summary();
  expect(nodes, job.output()).toMatchObject(["node1", "node2"].map((name) => ({ name, complete: true })));
  expect(ranks).toMatchObject(["node1", "node1", "node2"].map((node, rank) => ({ node, rank, program: "workload" })));
  for (const [rank, size] of [30, 60, 200].entries()) expectMiB(ranks?.[rank]?.peakNeededBytes, size, 0.05);
  expectMiB(nodes?.[1]?.peakNeededBytes, 200, 0.05);
  expect(nodes?.[1]?.cpuSeconds).toBeGreaterThan(0.39);
  expect(programs?.find(({ name }) => name === "srun")?.processes).toBeLessThanOrEqual(2);
  expect(request.guess, job.output()).toBe(false);
  expect(requestMiB(job.summary())).toBeGreaterThanOrEqual(240);
  expect(requestMiB(job.summary())).toBeLessThanOrEqual(288);
  expect(job.output()).toMatch(/rank 2: workload on node2\n.*tasks +imbalance 2\.\d\dx in memory/s);
  expect(job.output()).not.toContain("left jobgauge");

  const [, pasted = ""] = /request {2}(--mem=\S+ --ntasks-per-node=2 --time=\S+) /.exec(job.output()) ?? [];
  const again = await submit(script, ...WIDE, ...pasted.split(" "));
  await again.ended();
  expect(again.summary()).toMatchObject({ exit: { code: 0 }, memory: { limitBytes: request.memoryBytes } });
});

test("the ranks of an MPI program are found on both nodes", async (context) => {
  const source = join(import.meta.dirname, "../fixtures/ring.c");
  const ring = join(publicInstallation().folder, "ring");
  expect(await execute([needsProgram(context, "mpicc"), "-o", ring, source])).toMatchObject({ code: 0 });
  // The nodes have one host name and no network but the loopback.
  const flags = "--mca btl tcp,self --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo --bind-to none";
  // These run with the environment of mpirun's daemon, which is no rank. They last long enough to be seen.
  const script = join(publicInstallation().folder, "around-task");
  writeFileSync(script, "#!/bin/sh\nsleep 0.5\n", { mode: 0o755 });
  const around = `env SLURM_TASK_PROLOG=${script} SLURM_TASK_EPILOG=${script}`;
  const job = await submit(`HOME=/tmp ${RUN} ${around} mpirun ${flags} ${ring}`, ...WIDE);
  await job.ended();
  expect(job.output()).toContain("the ranks add up to 3");
  const { ranks } = job.summary();
  expect(ranks).toMatchObject(["node1", "node1", "node2"].map((node, rank) => ({ node, rank, program: "ring" })));
  // The library has a few mebibytes of its own.
  const beyond = ranks?.map(({ rank, peakNeededBytes }) => peakNeededBytes / MiB - 40 * (rank + 1)) ?? [];
  expect(beyond.filter((mebibytes) => mebibytes < 0 || mebibytes > 16)).toEqual([]);
});

test("under salloc on a login node, every node is measured", async () => {
  const { folder } = publicInstallation();
  const run = `${folder}/dist/bin/jobgauge run --summary - -- srun ${RANKS}`;
  const env = { ...process.env, PATH: `${folder}:${process.env.PATH}` };
  const summary = summaryIn(await execute(asNobody(["salloc", ...WIDE, "sh", "-c", run]), { env, cwd: folder }));
  expectMiB(summary.jobNodes?.[0]?.peakNeededBytes, 90, 0.1);
  expectMiB(summary.jobNodes?.[1]?.peakNeededBytes, 200, 0.05);
  expect(summary.request.guess).toBe(false);
  expect(requestMiB(summary)).toBeGreaterThanOrEqual(240);
});

test.for([
  ["the memory that srun asks for", "srun --mem=640M workload take:50 rest:1000", { memoryBytes: 640 * MiB, cpus: 1 }],
  ["a size from its memory", "srun workload take:$((SLURM_MEM_PER_NODE - 1000))", { memoryBytes: 1024 * MiB }],
  ["a CPU that is left spare", "srun workload spin:$((1000 * (SLURM_CPUS_PER_TASK - 1)))", { cpus: 2 }],
] as const)("under salloc, the request covers %s", async ([, script, request]) => {
  const { folder } = publicInstallation();
  const run = [`${folder}/dist/bin/jobgauge`, "run", "--summary", "-", "--", "sh", "-c", script];
  const env = { ...process.env, PATH: `${folder}:${process.env.PATH}` };
  const summary = summaryIn(await execute(asNobody(["salloc", "--mem=1G", "-c", "2", ...run]), { env }));
  expect(summary.request, summary.request.reasons.join()).toMatchObject({ ...request, guess: false });
});

test("a kill on the other node doubles the request", async () => {
  const job = await submit(`${RUN} srun ${RANKS}`, ...WIDE, "--mem=180M");
  await job.ended();
  expect(job.output()).toMatch(/node2 {2}\(OOM\)/);
  expect(requestMiB(job.summary())).toBeGreaterThanOrEqual(360);
});

test("a node whose sampler cannot start is named, the job runs, and the request does not fall", async () => {
  const { folder } = publicInstallation();
  writeFileSync(join(folder, "node"), `#!/bin/sh\n[ $SLURMD_NODENAME = node1 ] && exec ${process.execPath} "$@"\n`, {
    mode: 0o755,
  });
  const job = await submit(`JOBGAUGE_NODE=${folder}/node ${RUN} srun ${RANKS}`, ...WIDE);
  await job.ended();
  expect(job.summary()).toMatchObject({ exit: { code: 0 }, jobNodes: [{ complete: true }, { peakNeededBytes: null }] });
  expect(job.summary().request).toMatchObject({ guess: true, memoryBytes: 600 * MiB });
  expect(job.output()).toMatch(/node2 {2}\(missing\).*There are no figures from node2/s);
});

test("a cancelled job has what the other node had reported", async () => {
  const ranks = RANKS.replace("spin:400", "spin:1800 say:ready spin:60000");
  const job = await submit(`exec ${RUN} srun ${ranks}`, ...WIDE);
  await expect.poll(() => job.output().match(/ready/g)?.length).toBe(3);
  await execute(["scancel", job.id]);
  await job.ended();
  expectMiB(job.summary().jobNodes?.[1]?.peakNeededBytes, 200, 0.05);
  expect(job.summary().request.guess).toBe(true);
  expect(requestMiB(job.summary())).toBeGreaterThanOrEqual(600);
});
