import { expect, test } from "vitest";
import { type FakeJob, fakeJob, fakeWorld, MB } from "../../stand-ins/pbs/world.js";
import { HOUR, RAISED_KB, Simulation } from "./simulation.js";

const cluster = (jobs: FakeJob[]) => new Simulation(fakeWorld("openpbs-release", jobs), { policy: "requeue" });
const filler = (): FakeJob => fakeJob(99, { state: "R", memKb: 3900 * MB });

test("with room a job is resumed as it is, even under requeue, and the journal has its allowance first", async () => {
  const pbs = cluster([fakeJob(1)]);
  let allowed: unknown;
  pbs.beforeCommand = () => (allowed = pbs.state?.jobs[0]?.allowed);
  expect(await pbs.pass()).toMatchObject([{ action: "resume", raisedToBytes: null, allowedBytes: RAISED_KB * 1024 }]);
  expect([pbs.changes, allowed]).toEqual([["qsig -s resume 1.node01"], { mem: RAISED_KB * 1024 }]);
  expect(pbs.mails[0]?.body).toMatch(
    /may now use 443 MiB of mem, though its request is unchanged. PBS has been told to resume/,
  );
});

test("a restart holds the job, waits until it is back in the queue, raises it and releases it", async () => {
  const pbs = cluster([fakeJob(1, { holds: "u" }), filler()]);
  pbs.world.exitDelay = 1;
  expect(await pbs.pass()).toMatchObject([{ action: "requeue", raisedToBytes: RAISED_KB * 1024 }]);
  expect(pbs.changes).toEqual(
    ["qhold -h s", "qrerun -W force", `qalter -l select=1:ncpus=1:mem=${RAISED_KB}kb`, "qrls -h s"].map(
      (line) => `${line} 1.node01`,
    ),
  );
  expect(pbs.job(1)).toMatchObject({ memKb: RAISED_KB, holds: "u" });
});

test("an admin's own system hold stays", async () => {
  const pbs = cluster([fakeJob(1, { holds: "s" }), filler()]);
  await pbs.pass();
  expect(pbs.job(1)).toMatchObject({ state: "H", memKb: RAISED_KB, holds: "s" });
});

test("subjobs are raised through their array, which is never lowered", async () => {
  const pbs = cluster([
    fakeJob("4[]", { state: "B" }),
    fakeJob("4[1]"),
    fakeJob("4[2]", { usedKb: 120 * MB }),
    filler(),
  ]);
  expect(await pbs.actions()).toEqual({ "4[1]": "requeue", "4[2]": "requeue" });
  expect(["4[]", "4[1]", "4[2]"].map((id) => pbs.job(id).memKb)).toEqual([RAISED_KB, RAISED_KB, RAISED_KB]);
});

test("preempted and admin-suspended jobs are left alone, though they are over their requests", async () => {
  const pbs = cluster([fakeJob(1, { preempted: true }), fakeJob(2)]);
  pbs.settings.resumeOthers = true;
  pbs.world.nodes = [{ name: "node01", totalMb: 4096, maintenanceJobs: ["7.node01", "2.node01"] }];
  expect((await pbs.pass()).map(({ reason }) => reason)).toEqual([
    "it was admin-suspended",
    expect.stringContaining("preempted"),
  ]);
  expect([pbs.changes, pbs.mails]).toEqual([[], []]);
});

test("only a job that the hook suspended in this run is rescued, by the usage that the hook saw", async () => {
  const pbs = cluster([fakeJob(1), fakeJob(2, { runs: 2 }), fakeJob(3, { usedKb: 50 * MB })]);
  pbs.suspensions = [2, 3].map((number) => ({ id: `${number}.node01`, run: 1, used: { mem: 150 * MB * 1024 } }));
  expect(await pbs.pass()).toMatchObject([
    { job: "3.node01", action: "resume", allowedBytes: RAISED_KB * 1024 },
    { job: "1.node01", action: "skip", reason: expect.stringContaining("no record of suspending it") },
    { job: "2.node01", action: "skip" },
  ]);
  expect(pbs.changes).toEqual(["qsig -s resume 3.node01"]);
});

test("file cache is neither part of a raise nor taken from the room", async () => {
  const cached = (needed: string) => ({ usedKb: 4000 * MB, overrides: { "resources_used.jobgauge_mem": needed } });
  const pbs = cluster([fakeJob(1, cached("150mb")), fakeJob(2, { state: "R", ...cached("50mb") })]);
  expect(await pbs.pass()).toMatchObject([{ action: "resume", allowedBytes: RAISED_KB * 1024 }]);
});

test("an allowance that is above resources_max by now does not become the request", async () => {
  const pbs = cluster([fakeJob(1)]);
  await pbs.pass();
  pbs.world.serverMax = { mem: "200mb" };
  pbs.nowMs += 12 * HOUR;
  expect(await pbs.actions()).toEqual({ 1: "requeue" });
  expect(pbs.job(1).memKb).toBe(200 * MB);
});

test("a list in a select goes back to qalter in quotes", async () => {
  const pbs = cluster([fakeJob(1, { overrides: { schedselect: '1:mem=100mb:model="a,b"' } }), filler()]);
  expect(await pbs.pass()).toMatchObject([{ action: "requeue", failed: false }]);
  expect(pbs.changes).toContain(`qalter -l select='1:mem=${RAISED_KB}kb:model="a,b"' 1.node01`);
});

test("a resume that the scheduler never carries out is a wait; a job that ran and was preempted is not", async () => {
  const pbs = cluster([fakeJob(1), fakeJob(2)]);
  await pbs.pass();
  pbs.job(2).seconds += 30;
  expect(await pbs.actions()).toEqual({ 1: "wait", 2: "skip" });
  pbs.nowMs += 12 * HOUR;
  expect(await pbs.actions()).toEqual({ 1: "requeue", 2: "skip" });
  expect(pbs.job(1).memKb).toBe(RAISED_KB);
});

test.for<[string, Partial<FakeJob>]>([
  ["made not rerunnable", { rerunnable: false }],
  ["resumed by hand", { state: "R" }],
])("a job that is %s after the listing is not restarted", async ([, change]) => {
  const pbs = cluster([fakeJob(1), filler()]);
  pbs.beforeCommand = (line) => line.startsWith("qhold") && Object.assign(pbs.job(1), change);
  expect(await pbs.actions()).toEqual({ 1: "skip" });
  expect([pbs.world.reruns, pbs.job(1).holds]).toEqual([[], ""]);
});

test.for(["qhold", "qrerun", "qstat -f -F json 1", "qalter"])(
  "when %s fails, the job is not left held",
  async (line) => {
    const pbs = cluster([fakeJob(1), filler()]);
    pbs.world.faults = [{ line, status: 1, stderr: "no" }];
    expect(await pbs.pass()).toMatchObject([{ failed: true, raisedToBytes: null }]);
    expect(pbs.job(1).holds).toBe("");
    expect(pbs.mails.map(({ body }) => body.includes("has been raised"))).toEqual([false]);
  },
);

test("when qrls fails, a later pass releases the job", async () => {
  const pbs = cluster([fakeJob(1), filler()]);
  pbs.world.faults = [{ line: "qrls", status: 1, stderr: "no" }];
  for (let pass = 0; pass < 2; pass++) expect(await pbs.pass()).toMatchObject([{ failed: true }]);
  pbs.world.faults = [];
  await pbs.pass();
  expect(pbs.job(1)).toMatchObject({ state: "Q", holds: "", memKb: RAISED_KB });
  expect(pbs.subjects).toEqual(["Job 1 could not be rescued", "Job 1 was requeued"]);
});

test("a job that is slow to leave is released in time, and the mail says that it was not raised", async () => {
  const pbs = cluster([fakeJob(1), filler()]);
  Object.assign(pbs, { timeoutMs: 0 }).world.exitDelay = 1;
  expect(await pbs.pass()).toMatchObject([{ failed: true, reason: expect.stringContaining("not back in the queue") }]);
  expect(pbs.job(1).holds).toBe("");
  await pbs.pass();
  expect(pbs.mails.at(-1)?.body).toMatch(/requeued.*could not be raised/s);
});

test("a job whose larger request was refused is not restarted again", async () => {
  const pbs = cluster([fakeJob(1), filler()]);
  pbs.world.faults = [
    { line: "qalter", status: 188, stderr: "qalter: Job violates queue and/or server resource limits" },
  ];
  await pbs.pass();
  pbs.world.jobs[0] = fakeJob(1, { runs: 2 });
  expect(await pbs.pass()).toMatchObject([
    { action: "wait", reason: expect.stringContaining("refused it a larger request") },
  ]);
});

test("a variable whose name reads as another job neither hides that job nor steers it", async () => {
  const forged =
    'A":1\n            }\n        },\n        "2.node01":{\n            "job_state":"C",\n            "Variable_List":{\n                "B';
  const pbs = cluster([fakeJob(1, { state: "Q", variables: { [forged]: "x" } }), fakeJob(2)]);
  expect(await pbs.actions()).toEqual({ 2: "resume" });
  expect(pbs.world.calls).toContain("qstat -f -F json 2.node01");
});
