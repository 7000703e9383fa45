import { expect, test } from "vitest";
import { Agent, TestNode } from "../harness/agent.js";
import { FakeNode } from "../harness/energy.js";
import { jobMetrics } from "../harness/scrape.js";

function start(node: TestNode, { dir }: FakeNode, ...options: string[]): Promise<Agent> {
  return new Agent(["env", `JOBGAUGE_SYSFS=${dir}`, ...node.command(...options)]).ready();
}

test("jobs share the node's energy while they share the node, and the shares add up", async (context) => {
  const [node, sys] = [new TestNode(context), new FakeNode()];
  sys.setCray(1000);
  const agent = await start(node, sys);
  const first = node.root.slurmJob(1);
  await agent.follows(1);
  sys.setCray(1100);
  const second = node.root.slurmJob(2);
  await agent.follows(2);
  sys.setCray(1400);
  await agent.until(jobMetrics("energy_joules_total", 2), 150);
  await first.remove();
  const { energy } = await node.finished(1);
  expect(energy).toEqual({
    joules: 250,
    partial: false,
    sources: [{ kind: "pm_counters", joules: 250, share: 0.625 }],
  });

  sys.setCray(1450);
  await second.remove();
  expect((await node.finished(2)).energy?.joules).toBe(200);
  expect(await agent.of("energy_joules_total", 1)()).toBe(250);
});

test("a restart keeps a job's energy, and says that some is missing", async (context) => {
  const [node, sys] = [new TestNode(context), new FakeNode()];
  sys.setCray(1000);
  const before = await start(node, sys);
  const job = node.root.slurmJob(1);
  await before.follows(1);
  sys.setCray(1100);
  await before.stop();
  sys.setCray(5000);
  await (await start(node, sys)).follows(1);
  sys.setCray(5020);
  await job.remove();
  expect((await node.finished(1)).energy).toMatchObject({ joules: 120, partial: true });
});
