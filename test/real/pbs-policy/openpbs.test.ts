// The memory policy and memory_hook.py under a real OpenPBS with two hosts.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import {
  attribute,
  grow,
  PATIENCE,
  type Policy,
  reaches,
  run,
  startPolicy,
  startsOf,
  stateDir,
  submit,
} from "./cluster.js";
import { testWhatBothDo } from "./either.js";
import { installMemoryHook, mebibytesOf } from "./memory-hook.js";

const qmgr = (line: string): string => run("qmgr", "-c", line);
const ON_NODE1 = "select=1:ncpus=1:vnode=node1:mem=100mb";

beforeAll(() => {
  installMemoryHook();
  for (const node of ["node1", "node2"]) qmgr(`set node ${node} resources_available.mem = 1000mb`);
  qmgr("create resource model type = string_array, flag = h");
  qmgr(`set node node1 resources_available.model = "a,b"`);
});

/** Leaves 250 MiB of node1. */
async function crowd(): Promise<string> {
  const filler = submit(1, "-l", "select=1:ncpus=1:vnode=node1:mem=750mb");
  await reaches(filler, "R");
  return filler;
}

async function outgrown(policy: Policy, id: string, mebibytes = 150): Promise<void> {
  await policy.once();
  grow(id, mebibytes);
  await reaches(id, "S");
}

test("the hook suspends a job, the policy resumes it as it is, and again when it outgrows its allowance", async () => {
  const policy = await startPolicy();
  const id = submit(1, "-l", ON_NODE1, "-M", "a@example.net", "-N", "nan", "-v", "A=1.,B=+5");
  await outgrown(policy, id);
  const { allowedBytes, ...first } = await policy.outcomeFor(id, "--increment", "50M");
  expect(first).toMatchObject({ action: "resume", raisedToBytes: null });
  await reaches(id, "R");
  await outgrown(policy, id, 300);
  const second = await policy.outcomeFor(id, "--increment", "50M");
  expect([second.action, (second.usedBytes ?? 0) > (allowedBytes ?? Infinity)]).toEqual(["resume", true]);
  await reaches(id, "R");
  expect([startsOf(id), policy.mails.map(({ recipients }) => recipients[0])]).toEqual([
    1,
    ["a@example.net", "a@example.net"],
  ]);
});

test.for([
  `select='1:ncpus=1:vnode=node1:mem=100mb:model="a,b"'`,
  ON_NODE1,
  "mem=100mb,host=node1",
  "select=1:ncpus=1:vnode=node1:mem=90mb+1:ncpus=1:vnode=node2:mem=10mb",
])("a job with %s and no room waits, then starts again with the larger request and no hold", async (resources) => {
  const policy = await startPolicy();
  const filler = await crowd();
  const id = submit(1, "-l", resources);
  await outgrown(policy, id);
  expect(await policy.outcomeFor(id)).toMatchObject({ action: "wait", raisedToBytes: null });
  const { raisedToBytes, ...outcome } = await policy.outcomeFor(id, "--max-wait", "1ms");
  expect(outcome).toMatchObject({ action: "requeue", failed: false });
  expect(Number.parseInt(attribute(id, "Resource_List.mem") ?? "", 10) / ((raisedToBytes ?? 0) / 1024)).toBeCloseTo(
    1,
    4,
  );
  expect(attribute(id, "Hold_Types")).toBe("n");
  run("qdel", filler);
  await expect.poll(() => startsOf(id), PATIENCE).toBe(2);
});

test("a subjob starts again with the larger request of its array", async () => {
  const policy = await startPolicy();
  const filler = await crowd();
  const id = submit(1, "-l", "select=1:ncpus=1:vnode=node1:mem=50mb", "-J", "1-2").replace("[]", "[1]");
  await outgrown(policy, id);
  const { raisedToBytes, ...outcome } = await policy.outcomeFor(id, "--policy", "requeue");
  expect(outcome).toMatchObject({ action: "requeue", failed: false });
  run("qdel", filler);
  await expect.poll(() => startsOf(id), PATIENCE).toBe(2);
  expect(attribute(id, "exec_vnode")).toContain(`mem=${(raisedToBytes ?? 0) / 1024}kb`);
});

test("a job that may not be rerun is never restarted, and is resumed when there is room", async () => {
  const policy = await startPolicy();
  const filler = await crowd();
  const id = submit(1, "-l", ON_NODE1, "-r", "n");
  await outgrown(policy, id);
  expect(await policy.outcomeFor(id, "--policy", "requeue")).toMatchObject({ action: "wait" });
  expect(await policy.outcomeFor(id, "--max-wait", "1ms")).toMatchObject({ action: "skip", failed: false });
  run("qdel", filler);
  await expect.poll(() => policy.once().then(() => attribute(id, "job_state")), PATIENCE).toBe("R");
  expect(startsOf(id)).toBe(1);
});

test("a job is given no more than its queue's resources_max, and no more than the server's", async () => {
  const policy = await startPolicy();
  qmgr("set queue workq resources_max.mem = 200mb");
  onTestFinished(() => {
    for (const owner of ["queue workq", "server"]) qmgr(`unset ${owner} resources_max.mem`);
  });
  const id = submit(1, "-l", ON_NODE1);
  await outgrown(policy, id);
  qmgr("set server resources_max.mem = 120mb");
  expect(await policy.outcomeFor(id)).toMatchObject({
    action: "skip",
    reason: expect.stringContaining("of the server"),
  });
  qmgr("set server resources_max.mem = 1tb");
  expect(await policy.outcomeFor(id)).toMatchObject({ action: "resume", allowedBytes: 200 * 2 ** 20 });
});

test("a job that is over its request only by file cache runs on", async () => {
  const policy = await startPolicy();
  await policy.once();
  const cached = submit(1, "-l", ON_NODE1, "-v", "MAPPED_MIB=300");
  await expect.poll(() => mebibytesOf(cached, "mem"), PATIENCE).toBeGreaterThan(300);
  // Once a later job has been suspended, the hook has judged the first one too.
  await outgrown(policy, submit(1, "-l", ON_NODE1));
  expect(attribute(cached, "job_state")).toBe("R");
  expect(mebibytesOf(cached, "jobgauge_mem")).toBeLessThan(20);
});

test("memory on a job's second host counts", async () => {
  await (await startPolicy()).once();
  // node2 leads the job, because it cannot see the processes of node1.
  const id = submit(1, "-l", "select=1:ncpus=1:vnode=node2:mem=50mb+1:ncpus=1:vnode=node1:mem=50mb", "-v", "ON_HOST=1");
  grow(id, 150);
  await reaches(id, "S");
  expect(mebibytesOf(id, "jobgauge_mem")).toSatisfy((mebibytes: number) => mebibytes > 100 && mebibytes < 200);
});

test("a job that an operator suspended is left alone, though it is over its request", async () => {
  const policy = await startPolicy();
  // The hook suspends nothing while there is no journal.
  rmSync(join(stateDir, "memory-policy.json"), { force: true });
  const id = submit(150, "-l", ON_NODE1);
  await expect
    .poll(() => Math.min(mebibytesOf(id, "mem"), mebibytesOf(id, "jobgauge_mem")), PATIENCE)
    .toBeGreaterThan(150);
  run("qsig", "-s", "suspend", id);
  expect(await policy.outcomeFor(id)).toMatchObject({ action: "skip", reason: expect.stringContaining("no record") });
});

test("an admin-suspended job is left alone", async () => {
  const policy = await startPolicy();
  const id = submit(1, "-l", "select=1:ncpus=1:vnode=node2:mem=100mb");
  await expect.poll(() => startsOf(id), PATIENCE).toBe(1);
  run("qsig", "-s", "admin-suspend", id);
  expect(await policy.outcomeFor(id, "--resume-others")).toMatchObject({
    action: "skip",
    reason: "it was admin-suspended",
  });
  run("qsig", "-s", "admin-resume", id);
});

testWhatBothDo();
