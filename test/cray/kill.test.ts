// Kills `jobgauge pbs hook` before each call to capmc, each replacing of a state file, and each deleting of a spool
// file.
import { cpSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../harness/build-workload.js";
import { scratchFolder } from "../harness/fixtures.js";
import { type Job, Site, SUBSTATE } from "../harness/power-site.js";
import { type Finished, Running } from "../harness/process.js";

const NIDS = [12, 13];
const ADMINS = { 13: "400" };

type Event = "prologue" | "epilogue" | "end";

interface SiteWithJob {
  site: Site;
  job: Job;
}

/** Makes a site as it is just before the event. Once started, the job has used 2000 J, which is also what RUR says. */
async function siteBefore(event: Event): Promise<SiteWithJob> {
  const site = new Site(scratchFolder());
  site.cray.set([13], { nodeWatts: 400 });
  if (event === "prologue")
    return { site, job: site.place("1.sdb", NIDS, { pcapNode: 300, substate: SUBSTATE.starting }) };
  const job = await site.start("1.sdb", NIDS, { pcapNode: 300 });
  site.cray.use(NIDS, 1000);
  site.spoolFile("1.sdb.rur", "energy : 1 : ['energy_used', 2000]\n");
  job.substate = SUBSTATE.exiting;
  return { site, job };
}

async function runHook({ site, job }: SiteWithJob, event: Event, more: NodeJS.ProcessEnv): Promise<Finished> {
  const config = join(site.folder, "jobgauge.toml");
  writeFileSync(config, `[cray]\ncapmc = "${site.cray.install()}"\n[power]\nrur_wait = "0s"\n`);
  const node = [process.execPath, "--require", join(import.meta.dirname, "each-step.cjs")];
  const env = { PBS_HOME: site.homeOf(), SITE: site.folder, ...more };
  const hook = new Running([...node, join(root, "dist/cli/main.cjs"), "pbs", "hook", "--config", config], { env });
  hook.type(site.message(event, job));
  return hook.finish();
}

function copyOf(folder: string, { id, nids, ...more }: Job): SiteWithJob {
  const site = new Site(scratchFolder());
  cpSync(folder, site.folder, { recursive: true });
  return { site, job: site.place(id, nids, more) };
}

/** A half-written file's name ends in a number that differs from run to run. */
function tracesOn({ site }: SiteWithJob): object {
  const files = readdirSync(site.homeOf(), { recursive: true, encoding: "utf8" });
  return { calls: site.cray.machine.calls, files: files.map((file) => file.replace(/\d+$/, "")).toSorted() };
}

/**
 * What a kill before each step leaves, which is the files as they are at that instant. So one run copies them at every
 * step, and one more is really killed at the last, to show that it comes to the same and that no lock outlives it.
 */
async function aftermaths(event: Event): Promise<SiteWithJob[]> {
  const [copied, killed, COPIES] = [await siteBefore(event), await siteBefore(event), scratchFolder()];
  expect(await runHook(copied, event, { COPIES })).toMatchObject({ code: 0, stderr: "" });
  const copies = readdirSync(COPIES).map((_, at) => copyOf(join(COPIES, `${at + 1}`), copied.job));
  const KILL_AT_STEP = `${copies.length}`;
  expect(await runHook(killed, event, { KILL_AT_STEP })).toMatchObject({ signal: "SIGKILL", stderr: "" });
  expect(copies.splice(-1, 1, killed).map(tracesOn)).toEqual([tracesOn(killed)]);
  return copies;
}

/** The job has used `usedJoules`, and is gone. */
async function expectMended(site: Site, job: Job, usedJoules: number): Promise<void> {
  site.work(NIDS, 7777);
  await site.fire("periodic");
  expect(site.cray.caps).toEqual(ADMINS);
  const next = await site.start("2.sdb", NIDS);
  site.work(NIDS, 50);
  await site.finish(next);
  expect(site.billed.get(next.id)).toBe(100);
  const figures = site.figuresOf(job);
  expect(figures.length).toBeLessThanOrEqual(1);
  for (const { joules, partial } of figures) {
    expect(joules ?? 0).toBeLessThanOrEqual(usedJoules);
    expect(partial || joules === usedJoules).toBe(true);
  }
  expect(existsSync(site.spoolFile("1.sdb.rur"))).toBe(false);
  expect(readdirSync(join(site.stateDirOf(), "ledger")).toSorted()).toEqual(["ledger.json", "lock"]);
}

test("killed at any step of a job's start, it leaves no cap and no double charge", async () => {
  const capsSeen: string[] = [];
  for (const { site, job } of await aftermaths("prologue")) {
    capsSeen.push(site.cray.caps[12] ?? "none");
    const gone = copyOf(site.folder, job);
    gone.site.remove(gone.job);
    await expectMended(gone.site, gone.job, 0);

    job.substate = SUBSTATE.running;
    await site.fire("periodic");
    expect(site.cray.caps).toEqual({ 12: "300", 13: "300" });
    site.work(NIDS, 1000);
    await site.finish(job);
    expect(site.billed.get(job.id)).toBe(2000);
    await expectMended(site, job, 2000);
  }
  expect(capsSeen.length).toBeGreaterThanOrEqual(8);
  expect(new Set(capsSeen)).toEqual(new Set(["none", "300"]));
});

test.for(["epilogue", "end"] as const)("killed at any step of a job's %s, it does the same", async (event) => {
  const capsSeen: string[] = [];
  for (const { site, job } of await aftermaths(event)) {
    capsSeen.push(JSON.stringify(site.cray.caps));
    const again = copyOf(site.folder, job);
    await again.site.fire(event, again.job);
    await again.site.fire("end", again.job);
    again.site.remove(again.job);
    await expectMended(again.site, again.job, 2000);

    site.remove(job);
    await expectMended(site, job, 2000);
    for (const each of [site, again.site]) expect(each.figuresOf(job)).toMatchObject([{ joules: 2000 }]);
  }
  expect(capsSeen.length).toBeGreaterThanOrEqual(8);
  // The kills leave both nodes capped, one of them, or neither.
  expect(new Set(capsSeen).size).toBe(3);
});
