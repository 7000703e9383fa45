import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Agent, TestNode } from "../harness/agent.js";
import { root } from "../harness/build-workload.js";
import { asNobody, NOBODY, needsProgram, needsRoot, publicInstallation, scratchFolder } from "../harness/fixtures.js";
import { execute, jobgauge, Running } from "../harness/process.js";

const UNIT = readFileSync(join(root, "integrations/systemd/jobgauge-agent.service"), "utf8");

test("promtool passes the rules, and they fire when they should", async (context) => {
  const promtool = needsProgram(context, "promtool");
  expect(
    await execute([promtool, "check", "rules", "--lint-fatal", join(root, "integrations/prometheus/alerts.yml")]),
  ).toMatchObject({ code: 0 });
  expect(await execute([promtool, "test", "rules", join(root, "test/fixtures/alerts.test.yml")])).toMatchObject({
    code: 0,
  });
});

test("promtool passes our metrics, and the manual lists each of them", async (context) => {
  const node = new TestNode(context);
  node.root.slurmJob(1).limit(2 ** 30);
  const text = await (await fetch((await node.start()).url)).text();
  const check = new Running([needsProgram(context, "promtool"), "check", "metrics"]);
  check.type(text);
  expect(await check.finish()).toMatchObject({ code: 0, stderr: "" });

  const manual = readFileSync(join(root, "docs/metrics.md"), "utf8");
  const names = Array.from(text.matchAll(/^# TYPE jobgauge_(?:job|agent)_(\w+)/gm), ([, name]) => name);
  expect(names.length).toBeGreaterThan(20);
  expect(names.filter((name) => !manual.includes(`\`${name}`))).toEqual([]);
});

test("systemd finds nothing wrong with the unit, and rates it well confined", async (context) => {
  const analyze = needsProgram(context, "systemd-analyze");
  const unit = join(scratchFolder(), "jobgauge-agent.service");
  writeFileSync(unit, UNIT.replace("/usr/local/bin/jobgauge", jobgauge));
  expect(await execute([analyze, "verify", unit])).toMatchObject({ code: 0, stderr: "" });
  expect(await execute([analyze, "security", "--offline=true", "--threshold=40", unit])).toMatchObject({ code: 0 });
});

test("with only the unit's capabilities and umask, a record is for its owner and root alone", async (context) => {
  needsRoot(context);
  const node = new TestNode(context);
  const capabilities = (/^CapabilityBoundingSet=(.*)/m.exec(UNIT)?.[1] ?? "")
    .toLowerCase()
    .replaceAll("cap_", ",+")
    .replaceAll(" ", "");
  const confined = ["setpriv", `--bounding-set=-all${capabilities}`, "sh", "-c", 'umask 077; exec "$@"', "sh"];
  const agent = await new Agent([...confined, ...node.command()]).ready();
  const job = node.root.child(`slurm/uid_${NOBODY}/job_1`);
  await agent.follows(1);

  const jobs = [publicInstallation().jobgauge, "jobs", "--state-dir", node.stateDir, "1"];
  const asStranger = ["setpriv", "--reuid=12345", `--regid=${NOBODY}`, "--clear-groups", "env", "-C", "/", ...jobs];
  const refused = { code: 1, stdout: "", stderr: expect.stringContaining("only for its owner and root") };
  await expect.poll(async () => (await execute(asNobody(jobs))).stdout).toContain("1  (running)");
  expect(await execute(asStranger)).toMatchObject(refused);

  await job.remove();
  const recording = (await node.finished(1)).nodes[0]?.recording ?? "";
  expect(await execute(asNobody(jobs))).toMatchObject({ code: 0, stdout: expect.stringContaining(recording) });
  expect(await execute(asStranger)).toMatchObject(refused);
  await expect.poll(async () => (await execute(asNobody(["cat", recording]))).code).toBe(0);
  expect((await execute([...asStranger.slice(0, 4), "cat", recording])).code).toBe(1);
});
