// The memory policy and memory_hook.py under a real OpenPBS with two hosts.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { root } from "../../harness/build-workload.js";
import {
  attribute,
  folder,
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

const qmgr = (line: string): string => run("qmgr", "-c", line);
const ON_NODE1 = "select=1:ncpus=1:vnode=node1:mem=100mb";

beforeAll(() => {
  const settings = join(folder, "memory_hook.json");
  writeFileSync(settings, JSON.stringify({ journal: join(stateDir, "memory-policy.json") }));
  for (const node of ["node1", "node2"]) qmgr(`set node ${node} resources_available.mem = 1000mb`);
  qmgr("create hook jobgauge_memory event = periodic, freq = 2, alarm = 120");
  qmgr(`import hook jobgauge_memory application/x-python default ${join(root, "integrations/pbs/memory_hook.py")}`);
  qmgr(`import hook jobgauge_memory application/x-config default ${settings}`);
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

test.for([ON_NODE1, "mem=100mb,host=node1", "select=1:ncpus=1:vnode=node1:mem=90mb+1:ncpus=1:vnode=node2:mem=10mb"])(
  "a job with %s and no room waits, then starts again with the larger request and no hold",
  async (resources) => {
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
  },
);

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
