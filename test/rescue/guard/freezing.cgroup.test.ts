import { expect, test } from "vitest";
import { GuardedNode, starve } from "../../harness/guard.js";
import { execute } from "../../harness/process.js";
import { jobMetrics } from "../../harness/scrape.js";

test("with the pool empty a job waits, through a stray thaw too, and carries on when another's loan ends", async (context) => {
  const node = new GuardedNode(context);
  const agent = await node.start("--guard-pool", "100M");
  const [first, second] = [await node.job(agent, 1), await node.job(agent, 2, { limitMiB: 300 })];
  await first.take(220).until("held");
  const waiting = second.take(320);
  await agent.until(jobMetrics("frozen", 2), 1);
  expect(second.isFrozen()).toBe(true);
  second.setFrozen(false);
  await expect.poll(() => second.isFrozen()).toBe(true);

  await first.cgroup.remove();
  expect(await waiting.finish()).toMatchObject({ code: 0, stdout: "held\n" });
  await second.cgroup.remove();
  const { job, oom } = await node.finished(2);
  expect(oom?.kills).toBe(0);
  expect(job?.loan?.frozenSeconds).toBeGreaterThan(0);
  expect(await agent.value("jobgauge_guard_freezes_total")).toBe(1);
});

test.for(["SIGKILL", "SIGTERM"] as const)("a frozen job can be ended with %s", async (signal, context) => {
  const { agent, job } = await starve(context);
  const running = job.take(220);
  await agent.until(jobMetrics("frozen", 1), 1);
  running.child.kill(signal);
  expect((await running.finished).signal).toBe(signal);
});

test("on exit it thaws what it froze, and nothing else", async (context) => {
  const { node, agent, job } = await starve(context);
  const suspended = await node.job(agent, 2);
  await suspended.take(10).until("held");
  suspended.setFrozen(true);
  job.take(220);
  await agent.until(jobMetrics("frozen", 1), 1);
  expect(await agent.stop()).toBe(0);
  expect([job.isFrozen(), suspended.isFrozen()]).toEqual([false, true]);
});

test.for(["--guard-thaw", "an agent with no guard", "a guard with room"])(
  "after kill -9, %s thaws",
  async (how, context) => {
    const { node, agent, job } = await starve(context);
    const suspended = await node.job(agent, 2);
    suspended.setFrozen(true);
    const running = job.take(220);
    await agent.until(jobMetrics("frozen", 1), 1);
    await agent.stop("SIGKILL");
    expect(job.isFrozen()).toBe(true);

    const thawer = how === "--guard-thaw" ? await execute(node.command(how)) : null;
    if (!thawer) await node.start(...(how === "a guard with room" ? ["--guard-pool", "1G"] : []));
    expect(thawer?.code ?? 0).toBe(0);
    expect((await running.finish()).signal).toBe(how === "a guard with room" ? null : "SIGKILL");
    expect(suspended.isFrozen()).toBe(true);
  },
);
