// Workers whose peaks meet in one run, and did not in the one that was measured.
import { expect, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import { expectNeeded, requestMiB } from "../../harness/figures.js";
import { needsCgroups } from "../../harness/fixtures.js";
import { execute, Running, runCommand, summarize, summaryIn } from "../../harness/process.js";

test.for(["command", "tree"])(
  "two workers that peaked in turn can peak together at their request: %s",
  async (scope, context) => {
    needsCgroups(context);
    const inTurn = `${workload} take:100 mark:one free say:go wait | ${workload} wait take:100 mark:two say:held wait wait wait`;
    const running = new Running(runCommand(["sh", "-c", inTurn], "--scope", scope));
    await running.until(/held\n/);
    const sized = summaryIn(await running.finish());
    expectNeeded(sized, 100);
    expect(requestMiB(sized)).toBeLessThan(260);
    expect(sized.request.reasons).toContainEqual(expect.stringContaining("workers peak at different moments"));

    const together = [workload, "forks:2", "take:100", "join", "mark:both"];
    const again = summaryIn(await execute(runCommand(together, "--memory-limit", String(sized.request.memoryBytes))));
    expect(again).toMatchObject({ exit: { code: 0 }, oom: { kills: 0 } });
  },
);

test("workers that peaked together get no more than the margin, nor do those that share their parent's heap", async (context) => {
  needsCgroups(context);
  const summary = await summarize([
    workload,
    "take:200",
    "forks:3",
    "take:50",
    "join",
    "mark:all",
    "reap",
    "mark:none",
  ]);
  expectNeeded(summary, 350);
  expect(requestMiB(summary)).toBeLessThan(1.35 * 350);
  expect(summary.request.reasons).toEqual([]);
});

test("two threads that peaked in turn get room to peak together", async (context) => {
  needsCgroups(context);
  const summary = await summarize([workload, "take:50", "mark:loaded", "bursts:100"]);
  expectNeeded(summary, 150);
  expect(requestMiB(summary)).toBeGreaterThan(260);
  expect(requestMiB(summary)).toBeLessThan(310);
});
