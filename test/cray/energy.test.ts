// What the hook charges. Each expected figure is what the test made the nodes use.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { scratchFolder } from "../harness/fixtures.js";
import { type Job, Site, SUBSTATE } from "../harness/power-site.js";

const COUNTER = "get_node_energy_counter";
const SEED = 20_240_305;

const newSite = (): Site => new Site(scratchFolder());

test("a job is charged what its nodes used between its start and its end", async () => {
  const site = newSite();
  site.work([12, 13], 999);
  const job = await site.start("1.sdb", [12, 13]);
  site.work([12, 13, 14], 1000);
  await site.fire("periodic");
  expect(site.billed.get(job.id)).toBe(2000);
  site.work([13], 500);
  await site.finish(job);
  site.work([12, 13], 999);
  await site.fire("periodic");
  expect(site.billed.get(job.id)).toBe(2500);
  expect(site.figuresOf(job)).toEqual([{ joules: 2500, source: "counters", partial: false, partialNids: [] }]);
  expect(site.logOf(job)).toContain(`capmc ${COUNTER} --nids 12-13`);
  expect(site.logOf(job)).toContain("energy: 0.0007 kWh (2500 J) from the counters");
});

test("a periodic pass makes one query for all jobs, and none when there are none", async () => {
  const site = newSite();
  await site.fire("periodic");
  expect(site.cray.machine.calls).toEqual([]);
  await site.start("1.sdb", [12]);
  await site.start("2[7].sdb", [13, 14], { pcapNode: 300 });
  const before = site.cray.machine.calls.length;
  await site.fire("periodic");
  expect(site.cray.machine.calls.slice(before)).toEqual([`${COUNTER} --nids 12-14`]);
});

test("for a job on no Cray node, capmc is never run", async () => {
  const site = newSite();
  const job = site.place("1.sdb", [12], { pcapNode: 300 });
  for (const event of ["prologue", "periodic", "epilogue", "end"] as const) {
    await site.deliver(site.message(event, job).replace('"nid":"12"', '"nid":null'));
  }
  expect(site.cray.machine.calls).toEqual([]);
  expect(site.billed.size).toBe(0);
});

test("an event that comes twice keeps the baseline and charges once", async () => {
  const site = newSite();
  const job = await site.start("1.sdb", [12]);
  site.work([12], 1000);
  await site.fire("prologue", job);
  site.work([12], 1000);
  await site.fire("epilogue", job);
  site.work([12], 999);
  await site.finish(job);
  expect(site.billed.get(job.id)).toBe(2000);
});

test("a short answer is asked for again, once", async () => {
  const site = newSite();
  const job = await site.start("1.sdb", [12, 13]);
  site.work([12, 13], 1000);
  site.cray.set([13], { absences: 1 });
  await site.fire("periodic");
  expect(site.cray.callsOf(COUNTER).slice(1)).toEqual([`${COUNTER} --nids 12-13`, `${COUNTER} --nids 13`]);
  expect(site.figuresOf(job)).toMatchObject([{ joules: 2000, partial: false }]);
});

test.for([{ absences: 2 }, { failing: [COUNTER] }])(
  "a missing counter affects only its own node: %j",
  async (fault) => {
    const site = newSite();
    const [hit, spared] = [await site.start("1.sdb", [12, 13]), await site.start("2.sdb", [14])];
    site.work([12, 13, 14], 1000);
    site.cray.set([13], fault);
    await site.fire("periodic");
    expect(site.figuresOf(hit)).toMatchObject([{ joules: 1000, partial: true, partialNids: [13] }]);
    expect(site.figuresOf(spared)).toMatchObject([{ joules: 1000, partial: false }]);
    expect(site.logOf(hit)).toContain("no energy counter for nid 13");
    expect(site.logOf(spared)).not.toContain("no energy counter");

    site.cray.set([13], { failing: [] });
    await site.finish(hit);
    expect(site.figuresOf(hit)).toMatchObject([{ joules: 2000, partial: false }]);
  },
);

test("a job whose first reading failed does not pay for the time before it", async () => {
  const site = newSite();
  await site.finish(await site.start("1.sdb", [12]));
  site.work([12], 999_999);
  site.cray.fail(COUNTER, "hang");
  const job = await site.start("2.sdb", [12]);
  expect(site.logOf(job)).toContain("did not finish");
  site.work([12], 300);
  await site.fire("periodic");
  site.work([12], 1000);
  await site.finish(job);
  expect(site.figuresOf(job)).toMatchObject([{ joules: 1000, partial: true }]);
});

test("a job whose last reading failed stands at the one before, and the next job does not pay the rest", async () => {
  const site = newSite();
  const first = await site.start("1.sdb", [12]);
  site.work([12], 1000);
  await site.fire("periodic");
  site.work([12], 999);
  site.cray.fail(COUNTER, { status: 1, stdout: "", stderr: "connection refused" });
  await site.finish(first);
  const second = await site.start("2.sdb", [12]);
  site.work([12], 500);
  await site.finish(second);
  expect(site.figuresOf(first)).toMatchObject([{ joules: 1000, partial: true }]);
  expect(site.logOf(first)).toContain("connection refused");
  expect(site.figuresOf(second)).toMatchObject([{ joules: 500, partial: false }]);
});

test("with no reading at all, a job gets no figure rather than 0", async () => {
  const site = newSite();
  site.cray.fail(COUNTER, { status: 0, stdout: "<html>" }, 99);
  const job = await site.start("1.sdb", [12]);
  await site.finish(job);
  expect(site.billed.size).toBe(0);
  expect(site.logOf(job)).toContain("energy: unavailable");
});

test("a reset loses one interval of one node", async () => {
  const site = newSite();
  const job = await site.start("1.sdb", [12, 13]);
  site.work([12, 13], 1000);
  site.cray.set([13], { joules: 5 });
  await site.fire("periodic");
  site.work([12, 13], 100);
  await site.finish(job);
  expect(site.figuresOf(job)).toMatchObject([{ joules: 1200, partial: true, partialNids: [13] }]);
  expect(site.logOf(job)).toContain("nid 13: the energy counter was reset");
});

test("one sample of 0 does not make a job pay for the node's whole life", async () => {
  const site = newSite();
  site.cray.set([12], { joules: 50_000_000 });
  const job = await site.start("1.sdb", [12]);
  for (const joules of [0, 50_002_000]) {
    site.work([], 0);
    site.cray.set([12], { joules });
    await site.fire("periodic");
  }
  expect(site.billed.get(job.id)).toBe(2000);
});

test("a sample that is older than the last is neither a reset nor counted twice", async () => {
  const site = newSite();
  const job = await site.start("1.sdb", [12]);
  site.work([12], 1000);
  await site.fire("periodic");
  site.cray.set([12], { lagMs: 15_000 });
  await site.fire("periodic");
  site.work([12], 500);
  site.work([], 0);
  await site.finish(job);
  expect(site.figuresOf(job)).toMatchObject([{ joules: 1500, partial: false }]);
});

test("a counter that has stopped being sampled makes the figure partial", async () => {
  const site = newSite();
  site.cray.set([13], { stuckAtMs: site.cray.now() });
  const job = await site.start("1.sdb", [12, 13]);
  site.work([12, 13], 1000);
  await site.finish(job);
  expect(site.figuresOf(job)).toMatchObject([{ joules: 1000, partial: true, partialNids: [13] }]);
  expect(site.logOf(job)).toContain("nid 13: the energy counter is stuck");
});

test("jobs that share a node pay by their CPUs, for as long as they share it", async () => {
  const site = newSite();
  const wide = await site.start("1.sdb", [12, 13], { cpus: 3 });
  site.work([12, 13], 1000);
  const small = await site.start("2.sdb", [13]);
  site.work([12, 13], 400);
  await site.finish(wide);
  site.work([12, 13], 50);
  await site.finish(small);
  expect(Object.fromEntries(site.billed)).toEqual({ [wide.id]: 2000 + 400 + 300, [small.id]: 100 + 50 });
});

test("however jobs come and go, the shares add up to what the busy nodes used", async () => {
  const step = fc.record({
    slot: fc.nat(3),
    nids: fc.subarray([12, 13, 14], { minLength: 1 }),
    cpus: fc.integer({ min: 1, max: 7 }),
    joules: fc.nat(100_000),
    periodic: fc.boolean(),
  });
  const property = fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 10 }), async (steps) => {
    const site = newSite();
    const slots = new Map<number, Job>();
    const started: Job[] = [];
    let usedJoules = 0;
    for (const [index, { slot, nids, cpus, joules, periodic }] of steps.entries()) {
      const leaving = slots.get(slot);
      slots.delete(slot);
      if (leaving) await site.finish(leaving);
      else {
        const job = await site.start(`${index}.sdb`, nids, { cpus });
        slots.set(slot, job);
        started.push(job);
      }
      site.work([12, 13, 14], joules);
      usedJoules += joules * new Set([...slots.values()].flatMap((job) => job.nids)).size;
      if (periodic) await site.fire("periodic");
    }
    await site.fire("periodic");
    const figures = started.flatMap((job) => site.figuresOf(job));
    expect(figures.reduce((sum, { joules }) => sum + (joules ?? Number.NaN), 0)).toBeCloseTo(usedJoules, 3);
    expect(figures.filter(({ partial }) => partial)).toEqual([]);
  });
  await fc.assert(property, { seed: SEED, numRuns: 12 });
});

test.for([
  ["one state folder", true, 1000 + 200, false],
  ["a state folder each", false, 700, true],
] as const)("jobs that two hosts lead never both pay for a node: %s", async ([, together, joules, partial]) => {
  const site = newSite();
  if (together) site.settings.stateDir = join(site.folder, "state");
  const first = await site.start("1.sdb", [12]);
  site.work([12], 1000);
  const second = await site.start("2.sdb", [12], { host: "login2" });
  site.work([12], 400);
  await site.fire("periodic");
  await site.fire("periodic", "login2");
  expect(site.figuresOf(first)).toMatchObject([{ joules, partial }]);
  expect(site.figuresOf(second)).toMatchObject([{ joules: 200, partial: false }]);
});

test("a suspended job does not pay", async () => {
  const site = newSite();
  const low = await site.start("1.sdb", [12]);
  site.work([12], 1000);
  await site.fire("suspend", low);
  low.substate = SUBSTATE.suspended;
  const high = await site.start("2.sdb", [12]);
  site.work([12], 5000);
  await site.fire("periodic");
  await site.finish(high);
  low.substate = SUBSTATE.running;
  await site.fire("resume", low);
  site.work([12], 200);
  await site.finish(low);
  expect(Object.fromEntries(site.billed)).toEqual({ [low.id]: 1200, [high.id]: 5000 });
});

test("a job that is run again starts from nothing", async () => {
  const site = newSite();
  const job = await site.start("1.sdb", [12]);
  site.work([12], 1000);
  await site.fire("end", job);
  const again = await site.start(job.id, [13], { runCount: 2 });
  site.work([12, 13], 300);
  await site.finish(again);
  expect(site.billed.get(job.id)).toBe(300);
  expect(site.figuresOf(job).map(({ joules }) => joules)).toEqual([1000, 300]);
});

test("a periodic event that an epilogue overtakes leaves the epilogue's figure", async () => {
  const site = newSite();
  const job = await site.start("1.sdb", [12]);
  const overtaken = site.message("periodic");
  site.work([12], 1000);
  await site.finish(job);
  site.work([12], 999);
  await site.deliver(overtaken);
  expect(site.billed.get(job.id)).toBe(1000);
  expect(site.figuresOf(job)).toMatchObject([{ joules: 1000 }]);
});

test("a finished job leaves the ledger when its time is up", async () => {
  const site = newSite();
  const job = await site.start("1.sdb", [12]);
  await site.finish(job);
  site.cray.aheadMs += site.settings.keepMs - 60_000;
  await site.fire("periodic");
  expect(site.figuresOf(job)).toHaveLength(1);
  site.cray.aheadMs += 120_000;
  await site.fire("periodic");
  expect(site.figuresOf(job)).toEqual([]);
});

test.for([
  ['{"format": 1, "sta', /cannot read .*ledger.json/],
  ['{"format": 2, "state": {}}', /has format 2/],
] as const)("a ledger that cannot be read is left alone, and the cap still comes off: %s", async ([text, message]) => {
  const site = newSite();
  const job = await site.start("1.sdb", [12], { pcapNode: 300 });
  const file = join(site.stateDirOf(), "ledger/ledger.json");
  writeFileSync(file, text);
  site.work([12], 1000);
  await site.finish(job);
  expect(readFileSync(file, "utf8")).toBe(text);
  expect(site.logOf(job)).toMatch(message);
  expect(site.billed.size).toBe(0);
  expect(site.cray.caps).toEqual({});
});

test("one job's unknown nid costs no other reading, and is asked for apart from then on", async () => {
  const site = new Site(scratchFolder());
  const jobs = [await site.start("1.sdb", [12, 13]), await site.start("2.sdb", [14, 9999])];
  site.work([12, 13, 14], 1000);
  const before = site.cray.callsOf(COUNTER).length;
  await site.fire("periodic");
  expect(jobs.map(({ id }) => site.billed.get(id))).toEqual([2000, 1000]);
  expect(site.cray.callsOf(COUNTER).slice(before)).toEqual([`${COUNTER} --nids 12-14`, `${COUNTER} --nids 9999`]);
});
