import { expect, test } from "vitest";
import { type FakeJob, fakeJob, fakeWorld, MB } from "../../stand-ins/pbs/world.js";
import { HOUR, RAISED_KB, Simulation } from "./simulation.js";

const cluster = (jobs: FakeJob[], settings: Partial<Simulation["settings"]> = {}) =>
  new Simulation(fakeWorld("torque-2.5", jobs), settings);
const filler = (): FakeJob => fakeJob(99, { state: "R", memKb: 3900 * MB });

test("a job, or a subjob, is raised and then resumed", async () => {
  const pbs = cluster([fakeJob("5[1]")]);
  expect(await pbs.pass()).toMatchObject([{ job: "5[1].node01", action: "resume", raisedToBytes: RAISED_KB * 1024 }]);
  expect(pbs.changes).toEqual([`qalter -l mem=${RAISED_KB}kb 5[1].node01`, "qsig -s resume 5[1].node01"]);
  expect(pbs.mails).toMatchObject([
    { subject: "Job 5[1].node01 was resumed", body: expect.stringContaining("raised to 443 MiB") },
  ]);
});

test("a job that waits is raised once", async () => {
  const pbs = cluster([fakeJob(1), filler()]);
  expect(await pbs.pass()).toMatchObject([{ action: "wait", raisedToBytes: RAISED_KB * 1024 }]);
  expect(await pbs.pass()).toMatchObject([{ action: "wait", raisedToBytes: null }]);
  expect(pbs.changes).toHaveLength(1);
});

test("a request per process counts for all of the job's slots", async () => {
  const job = (usedMb: number) =>
    fakeJob(usedMb, {
      memKb: null,
      nodes: ["node01", "node01"],
      usedKb: usedMb * MB,
      overrides: { "Resource_List.pmem": "70mb" },
    });
  expect(await cluster([job(140), job(141)]).actions()).toEqual({ 140: "skip", 141: "resume" });
});

test("if qalter fails, the job is not resumed, and nobody is told that it was raised", async () => {
  const pbs = cluster([fakeJob(1)]);
  pbs.world.faults = [{ line: "qalter", status: 188, stderr: "qalter: Job exceeds queue resource limits" }];
  expect(await pbs.pass()).toMatchObject([{ action: "skip", raisedToBytes: null, failed: true }]);
  expect(pbs.job(1).state).toBe("S");
  expect(pbs.mails.map(({ body }) => [/exceeds queue/.test(body), /raised/.test(body)])).toEqual([[true, false]]);
});

test("flapping between S and R does not restart the wait", async () => {
  const pbs = cluster([fakeJob(1), filler()]);
  await pbs.pass();
  for (const state of ["R", "S", "R"] as const) {
    pbs.job(1).state = state;
    pbs.nowMs += 4 * HOUR - 1;
    await pbs.pass();
  }
  pbs.job(1).state = "S";
  pbs.nowMs += 3;
  expect(await pbs.actions()).toEqual({ 1: "requeue" });
  expect(pbs.subjects).toEqual(["Job 1 is waiting for memory", "Job 1 was requeued"]);
});

test("when Maui has resumed a waiting job for good, its owner is told and it is forgotten", async () => {
  const pbs = cluster([fakeJob(1), filler()]);
  await pbs.pass();
  pbs.job(1).state = "R";
  for (let pass = 0; pass < 3; pass++) await pbs.pass();
  expect([pbs.subjects, pbs.state?.jobs]).toEqual([["Job 1 is waiting for memory", "Job 1 is running again"], []]);
});

test("nodes whose names look alike in Maui's table are asked for one by one", async () => {
  const [small, large] = ["compute-rack-number-01", "compute-rack-number-02"];
  const pbs = cluster([fakeJob(1, { nodes: [small] }), fakeJob(2, { nodes: [large] })]);
  pbs.world.nodes = [
    { name: small, totalMb: 200 },
    { name: large, totalMb: 4096 },
  ];
  expect(await pbs.actions()).toEqual({ 1: "wait", 2: "resume" });
});

test("with Maui down the pass fails, and no job is touched", async () => {
  const pbs = cluster([fakeJob(1)], { policy: "requeue" });
  pbs.world.faults = [
    {
      line: "diagnose",
      status: 1,
      stderr: "ERROR:    cannot send request to server node01:42559 (server may not be running)",
    },
  ];
  await expect(pbs.pass()).rejects.toMatchObject({ code: "SERVICE_DOWN" });
  expect(pbs.changes).toEqual([]);
});
