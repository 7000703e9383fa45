// The memory policy under a real Torque, whose jobs a real Maui suspends.
import { expect, test } from "vitest";
import { MiB } from "../../../src/base/units.js";
import { parseMauiTable } from "../../../src/clients/pbs/maui-table.js";
import { attribute, grow, PATIENCE, reaches, run, startPolicy, startsOf, submit } from "./cluster.js";
import { testWhatBothDo } from "./either.js";

/** Starts a job of 100 MiB, reserves all but 250 MiB of the node for another, and then lets the first outgrow. */
async function crowded(...options: string[]): Promise<{ id: string; filler: string }> {
  const totalMb = (parseMauiTable(run("diagnose", "-n"))[0]?.[1].totalBytes ?? 0) / MiB;
  const [id, filler] = [submit(1, "-l", "mem=100mb", ...options), submit(1, "-l", `mem=${totalMb - 250}mb`)];
  for (const job of [id, filler]) await reaches(job, "R");
  grow(id, 150);
  return { id, filler };
}

test("a job that Maui suspends is raised and resumed, loses no work, and its owner is told", async () => {
  const policy = await startPolicy();
  const id = submit(150, "-l", "mem=100mb,nodes=1:ppn=2", "-M", "a@example.net");
  const { action, raisedToBytes, usedBytes } = await policy.outcomeFor(id);
  expect([action, raisedToBytes]).toEqual(["resume", (usedBytes ?? 0) + 300_000 * 1024]);
  expect(attribute(id, "Resource_List.mem")).toBe(`${(raisedToBytes ?? 0) / 1024}kb`);
  await reaches(id, "R");
  grow(id, 250);
  await expect
    .poll(() => Number.parseInt(attribute(id, "resources_used.mem") ?? "", 10), PATIENCE)
    .toBeGreaterThan(250 * 1024);
  expect(await policy.once()).toMatchObject({ code: 0, stdout: "" });
  expect(startsOf(id)).toBe(1);
  expect(policy.mails).toMatchObject([
    { recipients: ["a@example.net", "hpc@example.org"], subject: `Job ${id} was resumed` },
  ]);
});

test("a subjob is rescued, and its sibling keeps its request", async () => {
  const policy = await startPolicy();
  const array = submit(1, "-l", "mem=100mb", "-t", "1-2");
  const [first = "", second = ""] = ["[1]", "[2]"].map((index) => array.replace("[]", index));
  await expect.poll(() => startsOf(first) + startsOf(second), PATIENCE).toBe(2);
  grow(first, 150);
  expect(await policy.outcomeFor(first)).toMatchObject({ action: "resume", failed: false });
  expect(attribute(second, "Resource_List.mem")).toBe("100mb");
});

test("with no room a job waits, and when its wait is over it starts again with the larger request", async () => {
  const policy = await startPolicy();
  const { id, filler } = await crowded();
  const { action, raisedToBytes } = await policy.outcomeFor(id);
  expect(action).toBe("wait");
  expect(await policy.outcomeFor(id, "--max-wait", "1ms")).toMatchObject({ action: "requeue", failed: false });
  await reaches(id, "Q");
  run("qdel", filler);
  await expect.poll(() => startsOf(id), PATIENCE).toBe(2);
  expect(attribute(id, "Resource_List.mem")).toBe(`${(raisedToBytes ?? 0) / 1024}kb`);
  expect(policy.mails.map(({ subject }) => subject)).toEqual([
    `Job ${id} is waiting for memory`,
    `Job ${id} was requeued`,
  ]);
});

test("a job that may not be rerun is reported at the end of its wait, and runs on when there is room", async () => {
  const policy = await startPolicy();
  const { id, filler } = await crowded("-r", "n");
  expect(await policy.outcomeFor(id, "--policy", "requeue")).toMatchObject({ action: "wait" });
  expect(await policy.outcomeFor(id, "--max-wait", "1ms")).toMatchObject({ action: "skip", failed: false });
  expect(policy.mails.at(-1)?.subject).toContain("its wait is over");
  run("qdel", filler);
  await expect
    .poll(() => policy.once().then(() => policy.mails.at(-1)?.subject), PATIENCE)
    .toMatch(/resumed|running again/);
  expect([attribute(id, "job_state"), startsOf(id)]).toEqual(["R", 1]);
});

testWhatBothDo();
