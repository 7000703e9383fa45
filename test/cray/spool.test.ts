// The hook and the files in PBS's spool: RUR, and the baselines of OpenPBS's own module.
import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, existsSync, linkSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { NOBODY, needsRoot, scratchFolder } from "../harness/fixtures.js";
import { type Job, Site } from "../harness/power-site.js";

const newSite = (): Site => new Site(scratchFolder());
const rur = (apid: number, joules: number): string => `energy : ${apid} : ['energy_used', ${joules}]\n`;

/** The job's counters come to 1000 J. */
async function worked(site: Site): Promise<Job> {
  const job = await site.start("1.sdb", [12, 13]);
  site.work([12, 13], 500);
  return job;
}

test.for([
  ["a larger RUR replaces the counters", rur(1, 900) + rur(2, 600), 1500, false],
  ["a smaller one does not", rur(1, 900), 1000, false],
  ["a repeated apid counts once", rur(1, 1200) + rur(1, 1200), 1200, false],
  ["json-dict counts", 'energy : 1 : {"energy_used": 1200}\n', 1200, false],
  ["one with no energy is not 0", "taskstats : 1 : ['utime', 5]\n", 1000, false],
  [
    "one that is cut off is kept, and the rest of it counts",
    `${rur(1, 1200)}energy : 2 : ['energy_used', 9`,
    1200,
    true,
  ],
] as const)("%s", async ([, content, joules, kept]) => {
  const site = newSite();
  const job = await worked(site);
  const file = site.spoolFile("1.sdb.rur", content);
  await site.finish(job);
  await site.fire("periodic");
  expect(site.billed.get(job.id)).toBe(joules);
  expect(existsSync(file)).toBe(kept);
});

test("each apid's energy and each bad line goes to the job's log, once", async () => {
  const site = newSite();
  const job = await worked(site);
  site.spoolFile("1.sdb.rur", `${rur(5001, 72_000)}nonsense\n${rur(5002, 144_000)}`);
  await site.finish(job);
  await site.fire("periodic");
  expect(site.logOf(job).match(/apid \d+ used \d+ J|line \d+/g)).toEqual([
    "apid 5001 used 72000 J",
    "apid 5002 used 144000 J",
    "line 2",
  ]);
});

test("RUR replaces a partial figure, even a larger one", async () => {
  const site = newSite();
  const job = await worked(site);
  site.cray.set([13], { joules: 0 });
  site.spoolFile("1.sdb.rur", rur(1, 400));
  await site.finish(job);
  expect(site.figuresOf(job)).toMatchObject([{ joules: 400, source: "rur", partial: false }]);
});

test("RUR never replaces a share", async () => {
  const site = newSite();
  const [first, second] = [await site.start("1.sdb", [12]), await site.start("2.sdb", [12])];
  site.work([12], 1000);
  for (const job of [first, second]) {
    site.spoolFile(`${job.id}.rur`, rur(1, 1000));
    await site.finish(job);
  }
  expect([...site.billed.values()]).toEqual([500, 500]);
});

test("the epilogue waits for RUR", async () => {
  const site = newSite();
  site.settings.rurWaitMs = 200_000;
  const job = await worked(site);
  const finished = site.finish(job);
  await expect.poll(() => site.billed.get(job.id)).toBe(1000);
  site.spoolFile("1.sdb.rur", rur(1, 1500));
  await finished;
  expect(site.billed.get(job.id)).toBe(1500);
});

test("RUR that comes after the wait corrects only the ledger, piece by piece", async () => {
  const site = newSite();
  site.settings.rurWaitMs = 20;
  const job = await worked(site);
  await site.finish(job);
  for (const apid of [1, 2]) {
    const file = site.spoolFile("1.sdb.rur", rur(apid, 1500));
    await site.fire("periodic");
    expect(site.figuresOf(job)).toMatchObject([{ joules: 1500 * apid, source: "rur" }]);
    expect(existsSync(file)).toBe(false);
  }
  expect(site.billed.get(job.id)).toBe(1000);
  expect(site.logOf(job)).toContain("RUR came too late for PBS");
});

test("an earlier run's RUR is not charged to the next", async () => {
  const site = newSite();
  const job = await worked(site);
  await site.fire("end", job);
  site.spoolFile("1.sdb.rur", rur(1, 9000));
  const again = await site.start(job.id, [12], { runCount: 2 });
  site.work([12], 100);
  site.spoolFile("1.sdb.rur", rur(2, 150));
  await site.finish(again);
  expect(site.figuresOf(job).map(({ joules }) => joules)).toEqual([9000, 150]);
});

test("a job that began under OpenPBS's own module carries on from its .energy file, and loses its cap", async () => {
  const site = newSite();
  site.cray.set([12, 13], { joules: 5000, nodeWatts: 300 });
  const job = site.place("1.sdb", [12, 13], { pcapNode: 300 });
  const file = site.spoolFile("1.sdb.energy", "9000");
  await site.fire("periodic");
  expect(site.billed.get(job.id)).toBe(1000);
  expect(existsSync(file)).toBe(false);
  site.work([12, 13], 100);
  await site.finish(job);
  expect(site.figuresOf(job)).toMatchObject([{ joules: 1200, partial: false }]);
  expect(site.cray.caps).toEqual({});
});

test.for([
  ["99999999999", false],
  ["__import__('os')", true],
] as const)("a .energy file of %s gives a partial figure, counted from now", async ([content, kept]) => {
  const site = newSite();
  const job = site.place("1.sdb", [12]);
  const file = site.spoolFile("1.sdb.energy", content);
  await site.fire("periodic");
  site.work([12], 100);
  await site.finish(job);
  expect(site.figuresOf(job)).toMatchObject([{ joules: 100, partial: true }]);
  expect(existsSync(file)).toBe(kept);
});

test("spool files stay while the ledger cannot be written, and the job still gets its figure", async () => {
  const site = newSite();
  site.settings.stateDir = join(site.folder, "a-file");
  writeFileSync(site.settings.stateDir, "");
  site.cray.set([12], { joules: 5000 });
  const job = site.place("1.sdb", [12]);
  const files = [site.spoolFile("1.sdb.energy", "4000\n"), site.spoolFile("1.sdb.rur", rur(1, 1500))];
  await site.finish(job);
  expect(site.billed.get(job.id)).toBe(1500);
  expect(files.filter(existsSync)).toEqual(files);
});

const UNTRUSTED: Record<string, (file: string) => unknown> = {
  "its group can write to": (file) => chmodSync(file, 0o664),
  "has a second name": (file) => linkSync(file, `${file}.too`),
  "is a symbolic link": (file) => {
    renameSync(file, `${file}.real`);
    symlinkSync(`${file}.real`, file);
  },
  "is a FIFO": (file) => {
    renameSync(file, `${file}.real`);
    execFileSync("mkfifo", [file]);
  },
  "another user owns": (file) => chownSync(file, NOBODY, NOBODY),
};

test.for(Object.entries(UNTRUSTED))(
  "a spool file that %s is neither used nor deleted",
  async ([name, spoil], context) => {
    if (name.startsWith("another user")) needsRoot(context);
    const site = newSite();
    const job = site.place("1.sdb", [12]);
    const files = [site.spoolFile("1.sdb.energy", "1"), site.spoolFile("1.sdb.rur", rur(1, 9000))];
    files.forEach(spoil);
    await site.fire("periodic");
    site.work([12], 100);
    await site.finish(job);
    expect(site.billed.get(job.id)).toBe(100);
    expect(files.filter(existsSync)).toEqual(files);
    for (const file of files) expect(site.logOf(job)).toContain(`${file}: `);
  },
);
