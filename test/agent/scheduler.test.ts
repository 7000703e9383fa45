// What the agent learns from a scheduler's commands, which are stand-ins here. test/slurm and test/v2 have the real Slurm.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import { Agent, jobsIn, TestNode } from "../harness/agent.js";
import { workload } from "../harness/build-workload.js";
import { expectNeeded, MiB } from "../harness/figures.js";
import { asNobody, NOBODY, needsRoot, scratchFolder } from "../harness/fixtures.js";
import { execute, jobgauge, Running } from "../harness/process.js";
import { jobMetrics } from "../harness/scrape.js";
import { StandIns } from "../stand-ins/pbs/install.js";
import { fakeJob, fakeWorld } from "../stand-ins/pbs/world.js";
import { StandInSlurm } from "../stand-ins/slurm/install.js";

const SLUID = "s5K1KKYAYG5D00";

function nodeWithSlurm(context: TestContext) {
  needsRoot(context);
  const [node, slurm] = [new TestNode(context), new StandInSlurm()];
  const start = () => new Agent([...slurm.env, ...node.askingCommand()]).ready();
  return { node, slurm, start, v2Job: (name: string) => node.root.child(`slurmstepd.scope/${name}`) };
}

const infoOf = (id: number | string, user: string) =>
  `jobgauge_job_info{jobid="${id}",scheduler="slurm",user="${user}"}`;

test("an idle job with no limit is its owner's, has its real request, and is ranked once Slurm says how it ended", async (context) => {
  const { node, slurm, start, v2Job } = nodeWithSlurm(context);
  const fields = {
    UserID: NOBODY,
    NumCPUs: 4,
    "tres-alloc": "cpu=4,mem=1.50G,node=1",
    TimeLimit: "1-02:00:00",
    Account: "lab",
  };
  slurm.describe(7, fields);
  const agent = await start();
  const job = v2Job("job_7");
  await agent.until(infoOf(7, "nobody"), 1);
  expect(await agent.of("memory_requested_bytes", 7)()).toBe(1536 * MiB);

  slurm.describe(7, { ...fields, State: "COMPLETING" });
  await job.remove();
  await expect.poll(() => slurm.noted("asked").length).toBeGreaterThan(1);
  slurm.describe(7, { ...fields, State: "TIMEOUT" });
  expect(await node.finished(7)).toMatchObject({
    cpus: 4,
    job: { uid: NOBODY, name: "job.sh", account: "lab", timeLimitSeconds: 26 * 3600, state: "timed-out" },
    overall: { requestedBytes: 1536 * MiB },
  });
  expect(await jobsIn(node.stateDir, "--by-account")).toMatchObject([{ account: "lab", jobs: 1 }]);
});

test.for([
  [{ MinMemory: "1G" }, "--mem="],
  [{ MinMemory: "256M" }, "--mem-per-cpu="],
  [{ MinMemory: "0", "mem-per-tres": "gres:gpu:1024" }, "--mem-per-gpu="],
] as const)("the request has the option that the job used, by %j", async ([fields, option], context) => {
  const { node, slurm, start, v2Job } = nodeWithSlurm(context);
  const described = { NumCPUs: 4, "tres-alloc": "cpu=4,mem=1G,node=1", ...fields };
  slurm.describe(7, described);
  const agent = await start();
  const job = v2Job("job_7");
  await expect.poll(agent.of("memory_requested_bytes", 7)).toBe(1024 * MiB);
  slurm.describe(7, { ...described, State: "COMPLETED" });
  await job.remove();
  await node.finished(7);
  expect((await execute([jobgauge, "jobs", "7", "--state-dir", node.stateDir])).stdout).toContain(option);
});

test.for([
  ["asked for by the node", { MinMemory: "1G" }, 1024],
  ["asked for by the CPU", { MinMemory: "512M" }, 1536],
] as const)(
  "a part of a job on two nodes has this node's share of memory that was %s",
  async ([, fields, mebibytes], context) => {
    const { node, slurm, start, v2Job } = nodeWithSlurm(context);
    const sizes = { NumCPUs: 4, "tres-alloc": "cpu=4,mem=2G,node=2", HetJobID: 6, HetJobOffset: 1 };
    slurm.describe(7, { ...sizes, ...fields, State: "COMPLETED" });
    const job = v2Job("job_7");
    job.limit(1536 * MiB);
    await (await start()).follows(7);
    await job.remove();
    expect(await node.finished("6+1")).toMatchObject({ cpus: 2, job: { requestedBytes: mebibytes * MiB } });
  },
);

test("forty jobs take one call, and are followed and filed while Slurm is down or hangs", async (context) => {
  const { node, slurm, start, v2Job } = nodeWithSlurm(context);
  const jobs = Array.from({ length: 40 }, (_, index) => v2Job(`job_${index + 1}`));
  for (let id = 1; id <= 40; id++) slurm.describe(id, { UserID: NOBODY });
  const agent = await start();
  await agent.until(infoOf(40, "nobody"), 1);
  expect(slurm.noted("calls")).toHaveLength(1);

  slurm.write("down");
  await jobs[0]?.remove();
  expect(await node.finished(1)).toMatchObject({
    job: { name: "job.sh", state: null },
    request: { guess: true, reasons: expect.arrayContaining([expect.stringContaining("whether the job completed")]) },
  });
  await expect.poll(() => agent.value("jobgauge_agent_scheduler_errors_total")).toBeGreaterThan(0);

  slurm.write("hang");
  const calls = slurm.noted("calls").length;
  const late = v2Job("job_41");
  await expect.poll(() => slurm.noted("calls").length).toBeGreaterThan(calls);
  await agent.hold(41, late.child("step_0/user/task_0"), 60);
  await late.remove();
  await agent.until(jobMetrics("running", 41), 0);
  expect(await agent.stop()).toBe(0);
  expectNeeded(await node.finished(41), 60);
});

test.for(["is down throughout", "forgets the job", "still has it as running"])(
  "a job may have been cancelled, and so keeps its memory and is still ranked, if Slurm %s",
  async (how, context) => {
    const { node, slurm, start } = nodeWithSlurm(context);
    const fields = { UserID: NOBODY, "tres-alloc": "cpu=1,mem=1G,node=1" };
    if (how === "is down throughout") slurm.write("down");
    else slurm.describe(7, fields);
    const job = node.root.slurmJob(7);
    job.limit(1024 * MiB);
    const task = job.slurmTask(0);
    const agent = await start();
    await agent.hold(7, task, 10);
    await execute(task.enter(["dd", "if=/dev/zero", `of=${scratchFolder()}/cached`, "bs=1M", "count=100"]));
    if (how === "forgets the job") slurm.forget(7);
    await job.remove();
    const { request, memory, overall } = await node.finished(7);
    expect(request).toMatchObject({ guess: true, memoryBytes: 1024 * MiB });
    expect(request.reasons.join()).toContain("whether the job completed");
    expect(memory.peakChargedBytes).toBeGreaterThan(memory.peakNeededBytes + 50 * MiB);
    expect(overall.peakInDoubt).toBe(false);
  },
);

test("a job that ended while no agent ran gets its state, and one that runs again was requeued", async (context) => {
  const { node, slurm, start, v2Job } = nodeWithSlurm(context);
  const jobs = [v2Job("job_1"), v2Job("job_2")];
  for (const id of [1, 2]) slurm.describe(id, { UserID: NOBODY, "tres-alloc": "mem=100M" });
  const agent = await start();
  await agent.until(infoOf(2, "nobody"), 1);
  await agent.stop();
  for (const job of jobs) await job.remove();
  slurm.describe(1, { UserID: NOBODY, State: "FAILED" });
  slurm.describe(2, { UserID: NOBODY, State: "COMPLETED", RestartCnt: 1, "tres-alloc": "mem=200M" });
  await start();
  expect((await node.finished(1)).job).toMatchObject({ state: "failed" });
  expect((await node.finished(2)).job).toMatchObject({ state: "requeued", requestedBytes: 100 * MiB });
});

test("a cgroup that is named by a SLUID goes by its number, from its daemon's title or else from squeue", async (context) => {
  const { node, slurm, start, v2Job } = nodeWithSlurm(context);
  const agent = await start();
  const titled = v2Job(SLUID);
  const title = ["bash", "-c", 'echo in; exec -a "slurmstepd: [1234.batch]" cat'];
  await new Running(titled.child("step_batch/slurm").enter(title)).until("in\n");
  // Each new step has the agent look again, however long the daemon took to start.
  titled.child("step_0");
  await agent.follows(1234);
  const summary = join(scratchFolder(), "summary.json");
  await execute([jobgauge, "watch", "--job", "1234", "--duration", "100ms", "--summary", summary]);
  expect(JSON.parse(readFileSync(summary, "utf8"))).toMatchObject({ job: { id: "1234" } });

  const other = SLUID.replace(/0$/, "1");
  slurm.describe(other, { JobID: 1235, SLUID: other });
  const untitled = v2Job(other);
  await agent.follows(1235);
  for (const job of [titled, untitled]) await job.remove();
  expect((await node.finished(1234)).job).toMatchObject({ id: "1234", sluid: SLUID });
  expect((await node.finished(other)).job).toMatchObject({ id: "1235" });
  expect(await jobsIn(node.stateDir)).toHaveLength(2);
});

test("a job with 120 steps at once is followed whole, and has its owner with no word from Slurm", async (context) => {
  const { node, slurm, start, v2Job } = nodeWithSlurm(context);
  slurm.write("down");
  const job = v2Job("job_1");
  for (let step = 0; step < 120; step++) {
    for (const path of ["slurm", "user/task_special", "user/task_0"]) job.child(`step_${step}/${path}`);
  }
  const holders = Array.from({ length: 120 }, (_, step) =>
    job.child(`step_${step}/user/task_0`).enter(asNobody(["cat"])),
  );
  const sleepers = holders.map((command) => new Running(command));
  const agent = await start();
  await agent.until(infoOf(1, "nobody"), 1);
  await agent.hold(1, job.child("step_120/user/task_0"), 50);
  await job.remove();
  const { notes, phases } = await node.finished(1);
  expect(notes.join()).not.toContain("more cgroups");
  expect(phases).toHaveLength(sleepers.length + 1);
});

test("a spike that only the watermark saw makes the request a guess that covers it", async (context) => {
  const node = new TestNode(context);
  const job = node.root.slurmJob(1);
  const task = job.slurmTask(0);
  const agent = await node.start();
  await agent.hold(1, task, 10);
  agent.process.child.kill("SIGSTOP");
  await execute(task.enter([workload, "take:200"]));
  agent.process.child.kill("SIGCONT");
  await expect.poll(agent.of("memory_charged_peak_bytes", 1)).toBeGreaterThan(200 * MiB);
  await job.remove();
  const { memory, request, overall } = await node.finished(1);
  expect(memory.peakNeededBytes).toBeLessThan(50 * MiB);
  expect([request.guess, overall.peakInDoubt]).toEqual([true, true]);
  expect(request.memoryBytes).toBeGreaterThan(210 * MiB);
});

test.for([
  ["openpbs", "pbs_jobs.service/jobs/7.2", "7[2]", { job_state: "F", Exit_status: "-29" }],
  ["torque-6.1", "torque/7[2].node01", "7[2].node01", { job_state: "C", exit_status: "-11" }],
] as const)("a job of %s has its owner, its request and its end", async ([flavour, path, id, end], context) => {
  const node = new TestNode(context);
  const pbs = new StandIns(
    fakeWorld(flavour, [fakeJob("7[2]", { state: "R", owner: "nobody", overrides: { Account_Name: "lab" } })]),
  );
  const config = join(pbs.folder, "jobgauge.toml");
  writeFileSync(config, `[pbs]\nbin_dir = "${pbs.bin}"\n`);
  const agent = await new Agent(node.askingCommand("--config", config)).ready();
  const job = node.root.child(path);
  await agent.until(jobMetrics("memory_requested_bytes", id), 100 * MiB);
  pbs.change(({ jobs }) => Object.assign(jobs[0]?.overrides ?? {}, end));
  await job.remove();
  expect((await node.finished("7")).job).toMatchObject({
    user: "nobody",
    name: "hog.sh",
    account: "lab",
    arrayId: "7",
    arrayIndex: 2,
    timeLimitSeconds: 3600,
    state: "timed-out",
  });
});
