// What a job's owner can do to their records, and what an administrator can do to the folder.
import { execFileSync } from "node:child_process";
import { chownSync, mkdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Agent, expectFiled, jobsIn, TestNode } from "../../harness/agent.js";
import { expectNeeded, MiB } from "../../harness/figures.js";
import { asNobody, NOBODY, needsRoot, publicInstallation } from "../../harness/fixtures.js";
import { HOUR_MS, madeUpSummary } from "../../harness/history.js";
import { execute } from "../../harness/process.js";

test("without ACLs an owner reads a copy, and spoiling it changes nothing for root", async (context) => {
  needsRoot(context);
  const node = new TestNode(context);
  mkdirSync(node.stateDir);
  const script = 'mount -t ramfs -o mode=755 plain "$0" && exec "$@"';
  const agent = await new Agent(["unshare", "--mount", "sh", "-c", script, node.stateDir, ...node.command()]).ready();
  const stateDir = `/proc/${agent.process.pid}/root${node.stateDir}`;
  const inside = (command: string[]) => execute(["nsenter", "--mount", `--target=${agent.process.pid}`, ...command]);
  const job = node.root.child(`slurm/uid_${NOBODY}/job_1`);
  await agent.follows(1);
  await job.remove();
  const filed = await expectFiled(stateDir, 1);

  const jobs = [publicInstallation().jobgauge, "jobs", "--state-dir", node.stateDir, "1"];
  expect(await inside(asNobody(jobs))).toMatchObject({ code: 0, stdout: expect.stringContaining(".own.jgr") });
  expect((await inside(["setpriv", "--reuid=12345", "env", "-C", "/", ...jobs])).code).toBe(1);
  const spoil = 'find "$0" -user nobody -type f -exec chmod 600 {} \\; -exec truncate -s 0 {} \\; -print';
  const spoilt = await inside(asNobody(["sh", "-c", spoil, node.stateDir]));
  expect(spoilt.stdout.trim().split("\n")).toEqual(Array.from({ length: 3 }, () => expect.stringContaining(".own.")));
  expect(await jobsIn(stateDir, "1")).toEqual([filed]);
});

test("records of format 1 that an owner has spoilt cost nobody else theirs, and the rest become root's", async (context) => {
  needsRoot(context);
  const node = new TestNode(context);
  const hostDir = join(node.stateDir, hostname());
  const store = (id: string, uid: number, hoursAgo: number, changes = {}): string => {
    const endMs = Date.now() - hoursAgo * HOUR_MS;
    const summary = madeUpSummary({ id, endMs });
    const day = join(hostDir, new Date(endMs).toISOString().slice(0, 10));
    const stem = join(day, `${id}+${summary.startedAt.replace(/[-:]/g, "")}`);
    mkdirSync(day, { recursive: true });
    writeFileSync(`${stem}.json`, JSON.stringify({ ...summary, ...changes }));
    writeFileSync(`${stem}.jgr`, "recording");
    for (const extension of ["json", "jgr"]) chownSync(`${stem}.${extension}`, uid, 0);
    return stem;
  };
  const modest = store("1", 12_345, 50);
  truncateSync(`${store("2", NOBODY, 1)}.jgr`, 2 ** 40);
  truncateSync(`${store("3", NOBODY, 1)}.json`, 2 ** 40);
  store("4", NOBODY, 1, { wallSeconds: 1e300 });
  store("5", NOBODY, 1, { startedAt: "+275760-09-13T00:00:00.000Z" });
  writeFileSync(join(hostDir, "format"), "1\n");
  execFileSync("chmod", ["-R", "go-w", node.stateDir]);
  const owners = async () => (await jobsIn(node.stateDir)).map(({ overall }) => `${overall.id} ${overall.user}`);
  // Each summary says that it is alice's.
  expect(await owners()).toEqual(["1 12345", "2 nobody"]);

  const agent = await node.start("--max-size", "500K");
  await expect.poll(() => agent.process.stderr).toContain("removed 1 job");
  await expect.poll(owners).toEqual(["1 12345"]);
  expect(readFileSync(join(hostDir, "format"), "utf8")).toBe("2\n");
  expect([statSync(`${modest}.json`).uid, statSync(`${modest}.jgr`).uid]).toEqual([0, 0]);
  expect(readFileSync(`${modest}.jgr`, "utf8")).toBe("recording");
});

test("when the state folder is removed the loss is counted, and running and later jobs are still filed", async (context) => {
  const node = new TestNode(context);
  const agent = await node.start();
  const running = node.root.slurmJob(1);
  await agent.hold(1, running.slurmTask(0), 50);
  await expect.poll(() => jobsIn(node.stateDir, "1")).toHaveLength(1);
  // A running agent could put a part of the folder back before the rest has gone.
  agent.process.child.kill("SIGSTOP");
  rmSync(node.stateDir, { recursive: true, maxRetries: 20 });
  agent.process.child.kill("SIGCONT");
  const later = node.root.slurmJob(2);
  await agent.follows(2);
  for (const job of [running, later]) await job.remove();
  expectNeeded(await node.finished(1), 50);
  expect((await node.finished(2)).memory.peakNeededBytes).toBeLessThan(MiB);
  await expect.poll(() => agent.value("jobgauge_agent_history_dropped_total")).toBeGreaterThan(0);
});
