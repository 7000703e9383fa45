import { once } from "node:events";
import { chmodSync, chownSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { assert, expect, onTestFinished, test } from "vitest";
import { Agent, jobsIn, TestNode } from "../harness/agent.js";
import { expectNeeded } from "../harness/figures.js";
import { asNobody, NOBODY, needsRoot, publicInstallation } from "../harness/fixtures.js";
import { jobMetrics, scrape } from "../harness/scrape.js";

test("silent, slow and malformed clients stop neither a scrape nor the sampling", async (context) => {
  const node = new TestNode(context);
  const task = node.root.slurmJob(1).slurmTask(0);
  const agent = await node.start();
  const client = async (text: string) => {
    const socket = connect(Number(new URL(agent.url).port), "127.0.0.1").on("error", () => {});
    onTestFinished(() => void socket.destroy());
    await once(socket, "connect");
    socket.write(text);
    return socket;
  };
  const request = "GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n";
  for (let count = 0; count < 100; count++) await client(["", "GET /metr", request.repeat(500)][count % 3] ?? "");
  for (const [text, status] of [
    ["\u0000\u0001 nonsense\r\n\r\n", 400],
    [`GET /${"x".repeat(20_000)} HTTP/1.1\r\n\r\n`, 431],
    [request.replace("GET", "POST"), 405],
    [request.replace("metrics", "other"), 404],
  ] as const) {
    expect(String(await once(await client(text), "data"))).toContain(`HTTP/1.1 ${status}`);
  }
  await agent.hold(1, task, 50);
  expect(await agent.value("process_open_fds")).toBeLessThan(90);
});

test("while the disk is full it goes on sampling, and it saves the record once there is room", async (context) => {
  needsRoot(context);
  const node = new TestNode(context);
  mkdirSync(node.stateDir);
  const script = 'mount -t tmpfs -o size=1m,mode=755 small "$0" && exec "$@"';
  const agent = await new Agent(["unshare", "--mount", "sh", "-c", script, node.stateDir, ...node.command()]).ready();
  const stateDir = `/proc/${agent.process.pid}/root${node.stateDir}`;
  expect(() => writeFileSync(join(stateDir, "filler"), Buffer.alloc(2 ** 20))).toThrow("ENOSPC");

  const job = node.root.slurmJob(1);
  await agent.follows(1);
  await agent.hold(1, job.slurmTask(0), 70);
  await job.remove();
  await agent.until(jobMetrics("running", 1), 0);
  expect(await agent.value("jobgauge_agent_history_errors_total")).toBeGreaterThan(0);
  expect(agent.process.stderr.match(/no space left/g)).toHaveLength(1);

  rmSync(join(stateDir, "filler"));
  await agent.until("jobgauge_agent_history_unsaved_bytes", 0);
  const [record] = await jobsIn(stateDir, "1");
  expect(record).toMatchObject({ complete: true, overall: { running: false } });
  expectNeeded(record ?? assert.fail(), 70);
});

test("a cgroup that cannot be read is reported, and followed once it can be", async (context) => {
  needsRoot(context);
  const node = new TestNode(context);
  const [closed, open] = [node.root.slurmJob(1), node.root.slurmJob(2)];
  chmodSync(closed.memoryDir, 0o700);
  mkdirSync(node.stateDir);
  chownSync(node.stateDir, NOBODY, NOBODY);
  const agent = await new Agent(asNobody([publicInstallation().jobgauge, ...node.command().slice(1)])).ready();
  await agent.hold(2, open.slurmTask(0), 40);
  expect(await agent.value("jobgauge_agent_jobs_unreadable")).toBe(1);
  expect(agent.process.stderr).toMatch(/cannot follow a job.*permission denied \(job 1 in/);
  chmodSync(closed.memoryDir, 0o755);
  await agent.follows(1);
});

test("with few descriptors it follows the jobs that fit, and the rest as those end", async (context) => {
  const node = new TestNode(context);
  const jobs = Array.from({ length: 40 }, (_, index) => node.root.slurmJob(index + 1));
  const tasks = jobs.map((job) => job.slurmTask(0));
  const agent = await new Agent(["prlimit", "--nofile=160:160", ...node.command()]).ready();
  expect(agent.process.stderr).toContain("too many open files");

  const metrics = await scrape(agent.url);
  const followed = jobs.map((_, index) => index).filter((index) => metrics.has(jobMetrics("running", index + 1)));
  expect(followed.length).toBeGreaterThan(10);
  expect(metrics.get("jobgauge_agent_jobs_unreadable")).toBe(40 - followed.length);
  const middle = followed[5] ?? 0;
  await agent.hold(middle + 1, tasks[middle] ?? assert.fail(), 60);
  for (const index of followed) await jobs[index]?.remove();
  expectNeeded(await node.finished(middle + 1), 60);
  await expect.poll(() => agent.value("jobgauge_agent_jobs")).toBeGreaterThan(10);
});
