// `run`, the agent, the guard and memory_hook.py, on the cgroups that a real OpenPBS makes with its pbs_cgroups hook.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import { jobsIn, startGuard } from "../../harness/agent.js";
import { expectNeeded, MiB } from "../../harness/figures.js";
import { publicInstallation } from "../../harness/fixtures.js";
import { attribute, fill, folder, grow, PATIENCE, reaches, run, startPolicy, startsOf, submit } from "./cluster.js";
import { installMemoryHook, mebibytesOf } from "./memory-hook.js";

const ON_NODE1 = ["-l", "select=1:ncpus=1:vnode=node1:mem=300mb"];

beforeAll(async () => {
  const settings = JSON.parse(run("qmgr", "-c", "export hook pbs_cgroups application/x-config default"));
  // The two hosts share one tree of cgroups.
  Object.assign(settings, { run_only_on_hosts: ["node1"], discover_gpus: false, manage_rlimit_as: false });
  settings.cgroup.cpuset.enabled = false;
  settings.cgroup.freezer = { enabled: true };
  const file = join(folder, "pbs_cgroups.json");
  writeFileSync(file, JSON.stringify(settings));
  run("qmgr", "-c", `import hook pbs_cgroups application/x-config default ${file}`);
  run("qmgr", "-c", "set hook pbs_cgroups enabled = true, freq = 2");

  // The server sends hooks in the background, and would start a job without this one.
  const arrived = (suffix: string): string =>
    readFileSync(`/run/pbs/node1/mom_priv/hooks/pbs_cgroups.${suffix}`, "utf8");
  await vi.waitUntil(
    () => arrived("CF") === JSON.stringify(settings) && !arrived("HK").includes("enabled=false"),
    PATIENCE,
  );

  // The hook defines a resource when the MoM starts. Until then the server drops every report of a job's usage.
  process.kill(Number(readFileSync("/run/pbs/node1/mom_priv/mom.lock", "utf8")), "SIGHUP");
  await vi.waitUntil(() => run("qmgr", "-c", "list resource").includes("diag_messages"), PATIENCE);
}, PATIENCE.timeout);

/** Gives the summary and the table of a job that runs the workload. */
function measured(options: string[], steps: string) {
  const { folder: place, jobgauge, workload } = publicInstallation();
  const script = join(place, "job.sh");
  const words = `run --summary ${place}/summary.json -- ${workload} ${steps}`;
  writeFileSync(script, `#!/bin/sh\nJOBGAUGE_NODE=${process.execPath} exec ${jobgauge} ${words} 2>${place}/table\n`);
  const submit = ["-u", "alice", "--", "qsub", "-W", "block=true", "-k", "oe", ...options, script];
  // qsub exits as the job does.
  const id = spawnSync("runuser", submit, { encoding: "utf8", cwd: place, timeout: PATIENCE.timeout }).stdout.trim();
  const [summary = "", table = ""] = ["summary.json", "table"].map((name) => readFileSync(join(place, name), "utf8"));
  return { id, summary: JSON.parse(summary), table };
}

test("run finds its job", () => {
  const { id, summary } = measured(ON_NODE1, "take:200 spin:200");
  expect(summary).toMatchObject({
    job: { scheduler: "pbs", id, user: "alice" },
    source: { scope: "job" },
    memory: { limitBytes: 300 * MiB },
  });
  expectNeeded(summary, 200);
});

test.for([
  [
    "-l select=1:ncpus=2:ompthreads=1:vnode=node1:mem=900mb",
    2,
    /^-l select=1:ncpus=1:ompthreads=1:vnode=node1:mem=\d+mb -l wall/,
  ],
  [
    "-l select=2:ncpus=1:mpiprocs=1:vnode=node1:mem=450mb -l place=free:excl",
    2,
    /^-l select=2:ncpus=1:mpiprocs=1:vnode=node1:mem=\d+mb -l place=pack:excl /,
  ],
] as const)("a job with %s finishes at the line that it is given", ([options, cpus, spelt]) => {
  const first = measured(options.split(" "), "take:200 spin:200");
  const [, line = ""] = /request {2}(.*?) {2}/.exec(first.table) ?? [];
  expect([first.summary.cpus, line]).toEqual([cpus, expect.stringMatching(spelt)]);
  const { exit, memory } = measured(line.split(" "), "take:200 spin:200").summary;
  expect([exit.code, memory.limitBytes]).toEqual([0, first.summary.request.memoryBytes]);
});

test(
  "a job that meets its time limit is told so, and keeps its memory",
  () => {
    const { summary } = measured([...ON_NODE1, "-l", "walltime=5"], "take:10 spin:600000");
    expect(summary.request.reasons).toEqual([expect.stringContaining("ran out of time")]);
    expect(summary.request.memoryBytes).toBeGreaterThanOrEqual(300 * MiB);
  },
  PATIENCE.timeout,
);

test("a job that outgrows its limit gets a loan, and keeps its work", async () => {
  const { agent, stateDir } = await startGuard("--guard-pool", "1G");
  const id = submit(1, ...ON_NODE1);
  await expect.poll(() => startsOf(id), PATIENCE).toBe(1);
  grow(id, 400);
  await expect.poll(agent.of("memory_needed_bytes", id), PATIENCE).toBeGreaterThan(400 * MiB);
  expect([attribute(id, "job_state"), startsOf(id)]).toEqual(["R", 1]);
  run("qdel", id);
  await expect
    .poll(async () => (await jobsIn(stateDir, id))[0], PATIENCE)
    .toMatchObject({ overall: { running: false, user: "alice", requestedBytes: 300 * MiB }, job: { loan: {} } });
});

test("a job that the pool cannot save is requeued with a larger request", async () => {
  const { agent } = await startGuard("--guard-pool", "1M");
  const id = submit(1, ...ON_NODE1);
  await reaches(id, "R");
  await agent.until("jobgauge_guard_jobs_freezable", 1);
  grow(id, 400);
  await agent.until("jobgauge_guard_freezes_total", 1);
  grow(id, 1);
  await expect.poll(() => startsOf(id), PATIENCE).toBe(2);
  await agent.until("jobgauge_guard_requeues_total", 1);
  expect(attribute(id, "Resource_List.mem")).toBe("614400kb");
});

test("with no limit in the cgroup, the memory hook counts a job's own memory and its tmpfs files, but not file cache", async () => {
  installMemoryHook();
  const policy = await startPolicy();
  await policy.once();
  // With pbs_cgroups the node has only its real CPUs, which may be fewer than three.
  const start = (): string => submit(1, "-l", "select=1:ncpus=0:vnode=node1:mem=300mb");
  const [cached, grown, inTmpfs] = [start(), start(), start()];
  for (const id of [cached, grown, inTmpfs]) {
    await expect.poll(() => startsOf(id), PATIENCE).toBe(1);
    writeFileSync(`/sys/fs/cgroup/memory/pbs_jobs.service/jobid/${id}/memory.limit_in_bytes`, "-1");
  }
  grow(cached, 100);
  fill(cached);
  await expect.poll(() => mebibytesOf(cached, "mem"), PATIENCE).toBeGreaterThan(300);

  // Once a later job has been suspended, the hook has judged the first one too.
  grow(grown, 350);
  grow(inTmpfs, 100);
  fill(inTmpfs, `/dev/shm/${inTmpfs}`);
  for (const id of [grown, inTmpfs]) await reaches(id, "S");
  expect(attribute(cached, "job_state")).toBe("R");
  expect(mebibytesOf(cached, "jobgauge_mem")).toSatisfy((mebibytes: number) => mebibytes > 100 && mebibytes < 120);
  expect(await policy.outcomeFor(inTmpfs)).toMatchObject({ action: "resume", failed: false });
  for (const id of [grown, inTmpfs]) await reaches(id, "R");
});
