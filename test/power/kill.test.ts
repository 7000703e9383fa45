// Kills `jobgauge pbs hook` before each call to capmc, each replacing of a state file, and each deleting of a spool file.
import { cpSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../harness/build-workload.js";
import { scratchFolder } from "../harness/fixtures.js";
import { type Job, Site, SUBSTATE } from "../harness/power-site.js";
import { Running } from "../harness/process.js";

const NIDS = [12, 13];
const ADMINS = { 13: "400" };
const AT_ONCE = 2;

type Event = "prologue" | "epilogue" | "end";

/** Just before the event. Once started, the job has used 2000 J, which is also what RUR says. */
async function siteBefore(event: Event): Promise<{ site: Site; job: Job }> {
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

async function killedAt(step: number, event: Event): Promise<{ site: Site; job: Job } | null> {
  const { site, job } = await siteBefore(event);
  const config = join(site.folder, "jobgauge.toml");
  writeFileSync(config, `[cray]\ncapmc = "${site.cray.install()}"\n[power]\nrur_wait = "0s"\n`);
  const node = [process.execPath, "--require", join(import.meta.dirname, "kill-at-step.cjs")];
  const env = { PBS_HOME: site.homeOf(), KILL_AT_STEP: `${step}` };
  const hook = new Running([...node, join(root, "dist/cli/main.cjs"), "pbs", "hook", "--config", config], { env });
  hook.type(site.message(event, job));
  const { code, signal, stderr } = await hook.finish();
  expect({ ending: signal ?? code, stderr }).toEqual({ ending: signal ? "SIGKILL" : 0, stderr: "" });
  return signal ? { site, job } : null;
}

/** What each kill leaves, until the event has too few steps to be killed. */
async function* aftermaths(event: Event): AsyncGenerator<{ site: Site; job: Job }> {
  for (let first = 1; ; first += AT_ONCE) {
    for (const left of await Promise.all(Array.from({ length: AT_ONCE }, (_, at) => killedAt(first + at, event)))) {
      if (!left) return;
      yield left;
    }
  }
}

function copyOf(site: Site, { id, nids, ...more }: Job): { site: Site; job: Job } {
  const copy = new Site(scratchFolder());
  cpSync(site.folder, copy.folder, { recursive: true });
  return { site: copy, job: copy.place(id, nids, more) };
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
  for await (const { site, job } of aftermaths("prologue")) {
    capsSeen.push(site.cray.caps[12] ?? "none");
    const gone = copyOf(site, job);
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
  for await (const { site, job } of aftermaths(event)) {
    capsSeen.push(JSON.stringify(site.cray.caps));
    const again = copyOf(site, job);
    await again.site.fire(event, again.job);
    await again.site.fire("end", again.job);
    again.site.remove(again.job);
    await expectMended(again.site, again.job, 2000);

    site.remove(job);
    await expectMended(site, job, 2000);
    for (const each of [site, again.site]) expect(each.figuresOf(job)).toMatchObject([{ joules: 2000 }]);
  }
  expect(capsSeen.length).toBeGreaterThanOrEqual(8);
  // Both capped, one, and neither.
  expect(new Set(capsSeen).size).toBe(3);
});
