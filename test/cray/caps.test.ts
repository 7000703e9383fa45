// The caps that the hook sets, and all the ways in which they must come off again.
import { chmodSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../harness/fixtures.js";
import { type Job, Site, SUBSTATE } from "../harness/power-site.js";

const SET = "set_power_cap";
const HOUR_MS = 3_600_000;
const ADMINS = { 13: "400" };

/** The admin has capped nid 13, and nid 14 has an accelerator. */
function newSite(): Site {
  const site = new Site(scratchFolder());
  site.cray.set([13], { nodeWatts: 400 });
  site.cray.set([14], { accelWatts: 0 });
  return site;
}

async function capped(site: Site): Promise<Job> {
  const job = await site.start("1.sdb", [12, 13], { pcapNode: 300 });
  expect(site.cray.caps).toEqual({ 12: "300", 13: "300" });
  return job;
}

const ENDINGS: Record<string, (site: Site, job: Job) => Promise<unknown>> = {
  "it finishes": (site, job) => site.finish(job),
  "a forced rerun, which has no epilogue": (site, job) => site.fire("end", job),
  "it is suspended": (site, job) => site.fire("suspend", job),
  "it vanishes": (site, job) => {
    site.remove(job);
    return site.fire("periodic");
  },
  "it vanishes, and another job takes a node": (site, job) => {
    site.remove(job);
    return site.start("2.sdb", [12]);
  },
  "it is run again elsewhere, with no end": (site, job) => site.start(job.id, [14], { runCount: 2 }),
  "another job comes to share a node": (site) => site.start("2.sdb", [12]),
  "a job from another host comes to share a node": async (site) => {
    await site.start("2.sdb", [12], { host: "login2" });
    await site.fire("periodic");
  },
  "it finishes beside a job that came unseen": (site, job) => {
    site.place("2.sdb", [12]);
    return site.finish(job);
  },
  "it finishes while the server does not answer": (site, job) =>
    site.deliver(JSON.stringify({ ...JSON.parse(site.message("epilogue", job)), vnodes: {} })),
  "it finishes while no counter can be read": (site, job) => {
    site.cray.fail("get_node_energy_counter", "hang", 99);
    return site.finish(job);
  },
};

test.for(Object.entries(ENDINGS))("the earlier caps come back when %s", async ([, end]) => {
  const site = newSite();
  await end(site, await capped(site));
  expect(site.cray.caps).toEqual(ADMINS);
});

test("a job that asks for no cap causes no call about caps", async () => {
  const site = newSite();
  await site.finish(await site.start("1.sdb", [12, 13], { pcapNode: 0 }));
  expect(site.cray.machine.calls.filter((call) => call.includes("power_cap"))).toEqual([]);
});

test.for([
  ["lowers both", { pcapNode: 350, pcapAccelerator: 160 }, "350/160", /capped: node 350 W, accel 160 W/],
  ["leaves the node's", { pcapAccelerator: 160 }, "400/160", /capped: node 400 W, accel 160 W/],
  ["cannot lift the node's", { pcapNode: 440, pcapAccelerator: 160 }, "400/160", /admin's cap of 400 W stays/],
  ["cannot lift the accelerator's", { pcapNode: 350, pcapAccelerator: 240 }, "350/200", /admin's cap of 200 W stays/],
  ["cannot go below the range", { pcapNode: 10 }, "400/200", /from 180 to 580 W, and not 10 W/],
] as const)("under the admin's two caps, a job %s", async ([, asked, caps, message]) => {
  const site = newSite();
  site.cray.set([14], { nodeWatts: 400, accelWatts: 200 });
  const job = await site.start("1.sdb", [14], asked);
  expect(site.cray.caps[14]).toBe(caps);
  expect(site.logOf(job)).toMatch(message);
  await site.finish(job);
  expect(site.cray.caps[14]).toBe("400/200");
});

test("each node gets the caps that it can take, and one that the supply clamps comes off too", async () => {
  const site = newSite();
  const job = await site.start("1.sdb", [12, 14], { pcapNode: 500, pcapAccelerator: 200 });
  expect(site.cray.caps).toEqual({ ...ADMINS, 12: "450", 14: "450/200" });
  expect(site.logOf(job)).toContain("nid 12: not capped as asked: it has no accel cap");
  await site.finish(job);
  expect(site.cray.caps).toEqual(ADMINS);
});

test("a job is capped only once it has its nodes to itself", async () => {
  const site = newSite();
  const other = await site.start("1.sdb", [12]);
  const job = await site.start("2.sdb", [12, 13], { pcapNode: 300 });
  expect(site.cray.caps).toEqual(ADMINS);
  expect(site.logOf(job)).toContain("not capped while it shares a node");
  await site.finish(other);
  expect(site.cray.caps).toEqual({ 12: "300", 13: "300" });
});

test("a resumed job gets its caps again", async () => {
  const site = newSite();
  const job = await capped(site);
  job.substate = SUBSTATE.suspended;
  await site.fire("periodic");
  expect(site.cray.caps).toEqual(ADMINS);
  await site.fire("resume", job);
  expect(site.cray.caps).toEqual({ 12: "300", 13: "300" });
});

test("a cap that the admin changes during the job stays", async () => {
  const site = newSite();
  const job = await capped(site);
  site.cray.set([12], { nodeWatts: 280 });
  await site.finish(job);
  await site.fire("periodic");
  expect(site.cray.caps).toEqual({ ...ADMINS, 12: "280" });
});

test("a cap that was left behind is not taken for the admin's by the next job", async () => {
  const site = newSite();
  site.remove(await capped(site));
  const next = await site.start("2.sdb", [12, 13], { pcapNode: 350 });
  expect(site.cray.caps).toEqual({ 12: "350", 13: "350" });
  await site.finish(next);
  expect(site.cray.caps).toEqual(ADMINS);
});

test.for([
  ["one state folder", true],
  ["a state folder each", false],
] as const)("nor is it left for good by a job from another host, with %s", async ([, together]) => {
  const site = newSite();
  if (together) site.settings.stateDir = join(site.folder, "state");
  site.remove(await capped(site));
  const next = await site.start("2.sdb", [12, 13], { pcapNode: 250, host: "login2" });
  await site.fire("periodic");
  site.cray.aheadMs += 24 * HOUR_MS;
  await site.fire("periodic");
  expect(site.cray.caps).toEqual({ 12: "250", 13: "250" });
  await site.finish(next);
  await site.fire("periodic");
  expect(site.cray.caps).toEqual(ADMINS);
});

test("a cap that cannot be restored is logged, and tried on each pass until it is", async () => {
  const site = newSite();
  const job = await capped(site);
  site.cray.set([12], { state: "off" });
  await site.finish(job);
  site.cray.aheadMs += 2 * site.settings.keepMs;
  await site.fire("periodic");
  expect(site.cray.caps).toEqual({ ...ADMINS, 12: "300" });
  expect(site.logOf(job)).toContain("nid 12: cannot set the cap, and will try again: Invalid exchange (e=52)");
  site.cray.set([12], { state: "ready" });
  await site.fire("periodic");
  expect(site.cray.caps).toEqual(ADMINS);
});

test("a restoring that capmc accepts and does not carry out is tried again", async () => {
  const site = newSite();
  const job = await capped(site);
  site.cray.fail(SET, { status: 0, stdout: '{"e": 0, "err_msg": ""}' }, 2);
  await site.fire("end", job);
  expect(site.logOf(job)).toContain("the change has not taken");
  site.remove(job);
  await site.fire("periodic");
  expect(site.cray.caps).toEqual(ADMINS);
});

test.for(["get_power_cap", "get_power_cap_capabilities", SET])("when %s fails, the next pass caps", async (applet) => {
  const site = newSite();
  site.cray.fail(applet, "hang");
  const job = await site.start("1.sdb", [12, 13], { pcapNode: 300 });
  expect(site.cray.caps).toEqual(ADMINS);
  await site.fire("periodic");
  expect(site.cray.caps).toEqual({ 12: "300", 13: "300" });
  await site.finish(job);
  expect(site.cray.caps).toEqual(ADMINS);
});

test.for([6, 12, 30])("with capmc at %i s a call, a job is capped at its start and billed in full", async (seconds) => {
  const site = Object.assign(newSite(), { callMs: seconds * 1000, eventMs: 168_000 });
  const job = await capped(site);
  site.work([12, 13], 1000);
  await site.finish(job);
  expect([site.billed.get(job.id), site.cray.caps]).toEqual([2000, ADMINS]);
});

test("with time for three calls an event, the second try caps a job", async () => {
  const site = Object.assign(newSite(), { callMs: 6000, eventMs: 22_500 });
  const job = await site.start("1.sdb", [12, 13], { pcapNode: 300 });
  await site.fire("periodic");
  expect(site.cray.caps).toEqual({ 12: "300", 13: "300" });
  await site.finish(job);
  expect(site.cray.caps).toEqual(ADMINS);
});

test("with time for one call an event, a job is still billed in full", async () => {
  const site = Object.assign(newSite(), { callMs: 12_000, eventMs: 22_500 });
  const job = await site.start("1.sdb", [12, 13], { pcapNode: 300 });
  site.work([12, 13], 1000);
  await site.finish(job);
  expect(site.billed.get(job.id)).toBe(2000);
});

test("a node's range is read once a day, and again after it has refused a cap", async () => {
  const site = newSite();
  const reads = (): string[] => site.cray.callsOf("get_power_cap_capabilities").map((call) => call.split(" ")[2] ?? "");
  const run = async (id: string): Promise<void> => site.finish(await site.start(id, [12, 13], { pcapNode: 300 }));
  await run("1.sdb");
  await run("2.sdb");
  site.cray.set([13], { failing: [SET] });
  await run("3.sdb");
  await run("4.sdb");
  site.cray.aheadMs += 24 * HOUR_MS;
  await run("5.sdb");
  expect(reads()).toEqual(["12-13", "13", "12-13"]);
});

test("a job is capped only while all its vnodes have power_provisioning, and is billed either way", async () => {
  const site = Object.assign(newSite(), { barredNids: [13] });
  const job = await site.start("1.sdb", [12, 13], { pcapNode: 300 });
  expect(site.cray.callsOf(SET)).toEqual([]);
  expect(site.logOf(job)).toContain("power_provisioning is off on the vnode n13");
  site.barredNids = [];
  await site.fire("periodic");
  expect(site.cray.caps).toEqual({ 12: "300", 13: "300" });
  site.barredNids = [12];
  site.work([12, 13], 1000);
  await site.fire("periodic");
  expect([site.billed.get(job.id), site.cray.caps]).toEqual([2000, ADMINS]);
});

test("a start or an end that comes twice makes no more calls, and bills once", async () => {
  const site = newSite();
  const job = await capped(site);
  site.work([12, 13], 1000);
  for (const event of ["prologue", "epilogue", "end"] as const) {
    if (event !== "prologue") await site.fire(event, job);
    const { calls } = site.cray.machine;
    await site.fire(event, job);
    expect(site.cray.machine.calls).toEqual(calls);
  }
  expect([site.billed.get(job.id), site.figuresOf(job)]).toMatchObject([2000, [{ joules: 2000, partial: false }]]);
});

test("a cap that was set without an answer comes off", async () => {
  const site = newSite();
  site.cray.fail(SET, "hang-after");
  await site.finish(await capped(site));
  expect(site.cray.caps).toEqual(ADMINS);
});

test("a cap that lands after its job has ended comes off, and then the node is left alone", async () => {
  const site = newSite();
  site.cray.fail(SET, "hang");
  await site.finish(await site.start("1.sdb", [12], { pcapNode: 300 }));
  site.cray.set([12], { nodeWatts: 300 });
  await site.fire("periodic");
  expect(site.cray.caps).toEqual(ADMINS);
  site.cray.aheadMs += HOUR_MS;
  await site.fire("periodic");
  site.cray.set([12], { nodeWatts: 300 });
  await site.fire("periodic");
  expect(site.cray.caps).toEqual({ ...ADMINS, 12: "300" });
});

test.for([
  ["others can write to the state folder", (dir: string) => chmodSync(dir, 0o777), /can write to it/],
  ["the record of caps is damaged", (dir: string) => writeFileSync(join(dir, "caps/caps.json"), "{"), /cannot read/],
] as const)("no cap is set when %s", async ([, spoil, message]) => {
  const site = newSite();
  mkdirSync(join(site.stateDirOf(), "caps"), { recursive: true, mode: 0o700 });
  spoil(site.stateDirOf());
  const job = await site.start("1.sdb", [12], { pcapNode: 300 });
  expect(site.cray.callsOf(SET)).toEqual([]);
  expect(site.logOf(job)).toMatch(message);
});

test("events that run side by side lose nothing", async () => {
  const site = newSite();
  const jobs = await Promise.all([12, 13, 14].map((nid) => site.start(`${nid}.sdb`, [nid], { pcapNode: 200 + nid })));
  expect(site.cray.caps).toEqual({ 12: "212", 13: "213", 14: "214" });
  site.work([12, 13, 14], 1000);
  await Promise.all([site.fire("periodic"), ...jobs.map((job) => site.finish(job))]);
  expect(site.cray.caps).toEqual(ADMINS);
  expect([...site.billed.values()]).toEqual([1000, 1000, 1000]);
});

test("a dry run says what it would set, and changes nothing", async () => {
  const site = newSite();
  site.dryRun = true;
  const job = await site.start("1.sdb", [12], { pcapNode: 300 });
  expect(site.logOf(job)).toContain(`would run: capmc ${SET} --nids 12 --node 300`);
  expect(site.cray.caps).toEqual(ADMINS);
  expect(existsSync(site.stateDirOf())).toBe(false);
});
