// What the policy does alike on Torque and on OpenPBS.
import { describe, expect, test } from "vitest";
import { MiB } from "../../../src/base/units.js";
import { type FakeJob, FLAVOURS, fakeJob, fakeWorld, MB, resumePending } from "../../stand-ins/pbs/world.js";
import { HOUR, RAISED_KB, Simulation } from "./simulation.js";

/** Makes a running job that leaves this much of the node's 4096 MiB free. */
const leaving = (mb: number, changes: Partial<FakeJob> = {}): FakeJob =>
  fakeJob(99, { state: "R", memKb: (4096 - mb) * MB, ...changes });

describe.for(FLAVOURS)("%s", (flavour) => {
  const cluster = (jobs: FakeJob[], settings: Partial<Simulation["settings"]> = {}) =>
    new Simulation(fakeWorld(flavour, jobs), settings);

  test("a job is resumed if its node has room for its usage and the increment, and not if it is 1 MiB short", async () => {
    expect(await cluster([fakeJob(1), leaving(443)]).actions()).toEqual({ 1: "resume" });
    expect(await cluster([fakeJob(1), leaving(442)]).actions()).toEqual({ 1: "wait" });
  });

  test("a job waits, is told so once, and is resumed when room appears", async () => {
    const pbs = cluster([fakeJob(1), leaving(200)]);
    for (let pass = 0; pass < 3; pass++) expect(await pbs.actions()).toEqual({ 1: "wait" });
    expect(pbs.subjects).toEqual(["Job 1 is waiting for memory"]);
    pbs.world.jobs.pop();
    expect(await pbs.actions()).toEqual({ 1: "resume" });
    resumePending(pbs.world);
    expect(await pbs.actions()).toEqual({});
    expect([pbs.job(1).state, pbs.mails.length, pbs.world.reruns]).toEqual(["R", 2, []]);
  });

  test("when the wait runs out, the job is requeued with the larger request", async () => {
    const pbs = cluster([fakeJob(1), leaving(200)]);
    await pbs.pass();
    pbs.nowMs += 12 * HOUR - 1;
    expect(await pbs.actions()).toEqual({ 1: "wait" });
    pbs.nowMs += 1;
    expect(await pbs.actions()).toEqual({ 1: "requeue" });
    expect(pbs.job(1)).toMatchObject({ state: "Q", memKb: RAISED_KB, holds: "" });
    expect(pbs.mails.at(-1)?.body).toMatch(
      /asked for 100 MiB of mem, and used 150 MiB.*raised to 443 MiB.*requeued.*mem=443mb/s,
    );
    await pbs.pass();
    expect(pbs.state?.jobs).toEqual([]);
  });

  test("a job that may not be rerun waits even under requeue, is reported once, and is still resumed later", async () => {
    const pbs = cluster([fakeJob(1, { rerunnable: false }), leaving(200)], { policy: "requeue" });
    expect(await pbs.actions()).toEqual({ 1: "wait" });
    pbs.nowMs += 13 * HOUR;
    for (let pass = 0; pass < 2; pass++) expect(await pbs.actions()).toEqual({ 1: "skip" });
    expect(pbs.subjects).toEqual(["Job 1 is waiting for memory", "Job 1 needs attention: its wait is over"]);
    pbs.world.jobs.pop();
    expect(await pbs.actions()).toEqual({ 1: "resume" });
    expect(pbs.changes.filter((line) => line.startsWith("qrerun"))).toEqual([]);
  });

  test("room for one is promised to one, in this pass and the next, and the longest waiter comes first", async () => {
    const pbs = cluster([fakeJob(2), leaving(200)]);
    await pbs.pass();
    pbs.nowMs += 1;
    pbs.world.jobs = [fakeJob(1), pbs.job(2), leaving(800)];
    expect(await pbs.actions()).toEqual({ 1: "wait", 2: "resume" });
    expect(await pbs.actions()).toMatchObject({ 1: "wait" });
    resumePending(pbs.world);
    expect(await pbs.actions()).toEqual({ 1: "wait" });
  });

  test("what another suspended job still holds is not room", async () => {
    const idle = fakeJob(2, { memKb: 3000 * MB, usedKb: 700 * MB });
    expect(await cluster([fakeJob(1), idle, leaving(1000)]).actions()).toEqual({ 1: "wait", 2: "skip" });
  });

  test("a job on two nodes needs its part on each", async () => {
    const pbs = cluster([
      fakeJob(1, { nodes: ["node01", "node01", "node01", "node02"] }),
      leaving(110, { nodes: ["node02"] }),
    ]);
    pbs.world.nodes.push({ name: "node02", totalMb: 4096 });
    expect(await pbs.actions()).toEqual({ 1: "wait" });
    pbs.job(99).memKb = (4096 - 111) * MB;
    expect(await pbs.actions()).toEqual({ 1: "resume" });
  });

  test("usage is the figure that matches the request", async () => {
    const big = { usedKb: 50 * MB, usedVmemKb: 900 * MB };
    const pbs = cluster([
      fakeJob(1, big),
      fakeJob(2, { ...big, memKb: null, vmemKb: 800 * MB }),
      fakeJob(3, { ...big, vmemKb: 800 * MB }),
    ]);
    const outcomes = await pbs.pass();
    const sizes = outcomes.map((each) => [each.job, each.resource, each.raisedToBytes ?? each.allowedBytes]);
    const raised = (900 * MB + 300_000) * 1024;
    expect(sizes).toEqual([
      ["2.node01", "vmem", raised],
      ["3.node01", "vmem", raised],
      ["1.node01", "mem", null],
    ]);
  });

  test("the ceiling caps a raise, and a job beyond it is left as it is and reported once", async () => {
    const pbs = cluster([fakeJob(1), fakeJob(2, { usedKb: 201 * MB })], { ceilingBytes: 200 * MiB + 5 });
    const [first, second] = await pbs.pass();
    expect([first?.raisedToBytes ?? first?.allowedBytes, second?.action]).toEqual([200 * MiB, "skip"]);
    pbs.nowMs += 20 * HOUR;
    resumePending(pbs.world);
    await pbs.pass();
    expect(pbs.changes.filter((line) => line.endsWith(" 2.node01"))).toEqual([]);
    expect(pbs.subjects.filter((subject) => subject.startsWith("Job 2"))).toEqual([
      "Job 2 needs attention: it has reached the ceiling",
    ]);
  });

  test.for([
    ["its queue's", { batch: { mem: "200mb" }, big: { mem: "1tb" } }, { mem: "1tb" }, "of the queue batch"],
    ["the server's", { batch: { mem: "1tb" }, small: { mem: "1mb" } }, { mem: "200mb" }, "of the server"],
  ] as const)("no job is given more than %s resources_max", async ([, queueMax, serverMax, source]) => {
    const pbs = cluster([fakeJob(1), fakeJob(2, { usedKb: 200 * 1024 * MB })], { policy: "requeue" });
    Object.assign(pbs.world, { queueMax, serverMax, nodes: [{ name: "node01", totalMb: 1024 * 1024 }] });
    const [first, second] = await pbs.pass();
    expect(first?.raisedToBytes ?? first?.allowedBytes).toBe(200 * MiB);
    expect(second).toMatchObject({ action: "skip", reason: expect.stringContaining(`resources_max.mem ${source}`) });
    expect(pbs.changes.filter((line) => line.endsWith(" 2.node01"))).toEqual([]);
  });

  test("resources_max.vmem bounds a job's vmem, and the mem that is part of it", async () => {
    const pbs = cluster([fakeJob(1, { vmemKb: 180 * MB }), fakeJob(2, { memKb: null, vmemKb: 100 * MB })]);
    pbs.world.serverMax = { vmem: "250mb" };
    expect((await pbs.pass()).map((each) => each.raisedToBytes ?? each.allowedBytes)).toEqual([250 * MiB, 250 * MiB]);
  });

  test("if the limits cannot be read, no job is touched", async () => {
    const pbs = cluster([fakeJob(1)]);
    pbs.world.faults = [{ line: "qstat -Q", status: 1, stderr: "no" }];
    await expect(pbs.pass()).rejects.toMatchObject({ code: "PROGRAM_FAILED" });
    expect(pbs.changes).toEqual([]);
  });

  test("a job that no node could hold is not requeued", async () => {
    const [outcome] = await cluster([fakeJob(1, { usedKb: 4000 * MB })], { policy: "requeue" }).pass();
    expect(outcome).toMatchObject({ action: "wait", reason: expect.stringContaining("no node is large enough") });
  });

  test("other suspended jobs are left alone, unless that is asked for; they are never raised or requeued", async () => {
    const others = () => [
      fakeJob(1, { usedKb: null }),
      fakeJob(2, { memKb: 200 * MB }),
      fakeJob(3, { memKb: null }),
      fakeJob(4, { memKb: 4000 * MB }),
    ];
    const shy = cluster(others());
    expect(await shy.actions()).toEqual({ 1: "skip", 2: "skip", 3: "skip", 4: "skip" });
    expect([shy.world.calls.length, shy.mails]).toEqual([2, []]);
    const bold = cluster(others(), { resumeOthers: true, policy: "requeue" });
    expect(await bold.actions()).toEqual({ 1: "resume", 2: "resume", 3: "resume", 4: "skip" });
    expect(bold.changes).toEqual([1, 2, 3].map((number) => `qsig -s resume ${number}.node01`));
  });

  test("a job that is suspended again after its rescue, within its new size, is somebody else's", async () => {
    const pbs = cluster([fakeJob(1)]);
    await pbs.pass();
    resumePending(pbs.world);
    pbs.job(1).state = "S";
    expect(await pbs.actions()).toEqual({ 1: "skip" });
    pbs.job(1).usedKb = RAISED_KB + 1;
    expect(await pbs.actions()).toEqual({ 1: "resume" });
  });

  test("a node that is down or unknown is not taken for a full one", async () => {
    const pbs = cluster([fakeJob(1), fakeJob(2, { nodes: ["node09"] })], { policy: "requeue" });
    pbs.world.nodes = [{ name: "node01", totalMb: 4096, down: true }];
    expect((await pbs.pass()).map(({ reason }) => reason)).toEqual([
      "its node node01 is down",
      "the scheduler does not list its node node09",
    ]);
    expect(pbs.changes).toEqual([]);
  });

  test("a server that is down is an error, and the waiting list is kept", async () => {
    const pbs = cluster([fakeJob(1), leaving(200)]);
    await pbs.pass();
    pbs.world.down = true;
    await expect(pbs.pass()).rejects.toMatchObject({ code: "SERVICE_DOWN" });
    pbs.world.down = false;
    pbs.nowMs += 12 * HOUR;
    expect(await pbs.actions()).toEqual({ 1: "requeue" });
  });

  test("an odd job is reported and keeps its place, and the others are served", async () => {
    const variables = { A: "nan", B: "+5", C: 'x"\n<job_state>R</job_state>\u001b\ufffd' };
    const pbs = cluster([fakeJob(1), leaving(200, { variables, name: "nan" })]);
    await pbs.pass();
    pbs.job(1).overrides = { "resources_used.mem": "18446744073709551615mb" };
    pbs.job(99).overrides = { "resources_used.mem": "lots" };
    pbs.world.nodes.push({ name: "node02", totalMb: 4096 });
    pbs.world.jobs.push(fakeJob(2, { variables, nodes: ["node02"] }));
    expect(await pbs.actions()).toEqual({ 1: "skip", 2: "resume" });
    expect(pbs.warnings).toEqual([
      '99.node01 cannot be read: expected a size such as 100mb, under 8pb, but got "lots"',
    ]);
    expect(pbs.state).toMatchObject({
      failedPasses: 0,
      jobs: expect.arrayContaining([expect.objectContaining({ id: "1.node01" })]),
    });
  });

  test("a command that fails is reported once as a failure and tried again; a job that has ended is no failure", async () => {
    const pbs = cluster([fakeJob(1), fakeJob(2), fakeJob(3)]);
    pbs.world.faults = [{ line: "qsig -s resume 1.", status: 159, stderr: "qsig: Unauthorized Request  1.node01" }];
    pbs.beforeCommand = (line) => {
      if (line.endsWith(" 3.node01")) pbs.world.jobs.length = 2;
    };
    expect((await pbs.pass()).map(({ action, failed }) => `${action} ${failed}`)).toEqual([
      "skip true",
      "resume false",
      "skip false",
    ]);
    await pbs.pass();
    expect(pbs.mails.filter(({ subject }) => !subject.includes("Job 2"))).toMatchObject([
      { body: expect.stringContaining("Unauthorized") },
    ]);
    pbs.world.faults = [];
    expect(await pbs.actions()).toMatchObject({ 1: "resume" });
  });

  test("mail that fails blocks nothing, and goes out later in order", async () => {
    const pbs = cluster([fakeJob(1, { mailUsers: "a@example.org,b@example.org" }), leaving(200)]);
    pbs.delivery = "failed";
    await pbs.pass();
    pbs.world.jobs.pop();
    expect(await pbs.actions()).toEqual({ 1: "resume" });
    pbs.delivery = "sent";
    await pbs.pass();
    expect(pbs.subjects).toEqual(["Job 1 is waiting for memory", expect.stringMatching(/resumed/)]);
    expect(pbs.mails[0]).toMatchObject({ user: "alice", addresses: ["a@example.org", "b@example.org"] });
  });

  test("mail that has failed for a day is given up", async () => {
    const pbs = cluster([fakeJob(1)]);
    pbs.delivery = "failed";
    await pbs.pass();
    resumePending(pbs.world);
    pbs.nowMs += 24 * HOUR;
    await pbs.pass();
    expect([pbs.state?.outbox, pbs.warnings]).toEqual([[], ["gave up on 1 mail"]]);
  });

  test("a dry run says what the real one does, and changes nothing", async () => {
    const jobs = () => [fakeJob(1), fakeJob(2), fakeJob(3, { rerunnable: false }), leaving(900)];
    const dry = cluster(jobs(), { dryRun: true, policy: "requeue" });
    const outcomes = await dry.pass();
    expect(outcomes.map(({ action }) => action)).toEqual(["resume", "requeue", "wait"]);
    expect(outcomes).toEqual(await cluster(jobs(), { policy: "requeue" }).pass());
    expect([dry.changes, dry.mails, dry.state]).toEqual([[], [], null]);
  });

  test("a pass lists the jobs, the nodes and the limits once", async () => {
    const pbs = cluster(Array.from({ length: 50 }, (_, number) => fakeJob(number)));
    await pbs.pass();
    expect(pbs.world.calls.length - pbs.changes.length).toBe(["version", "jobs", "nodes", "server", "queues"].length);
  });
});
