import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Summary } from "../../../src/api/index.js";
import { workload } from "../../harness/build-workload.js";
import { FakeNode, RAPL_RANGE } from "../../harness/energy.js";
import { phaseOf } from "../../harness/figures.js";
import { asNobody, needsRoot, publicInstallation } from "../../harness/fixtures.js";
import { HOLD } from "../../harness/holding.js";
import { execute, jobgauge, Running, runCommand, summaryIn } from "../../harness/process.js";

/** Runs a phase for each step, which happens while that phase is open. */
async function runPhases(node: FakeNode, steps: Record<string, () => unknown>, ...options: string[]) {
  const words = Object.keys(steps).flatMap((name) => [`mark:${name}`, ...HOLD]);
  const running = new Running(runCommand([workload, ...words], ...options), { env: node.env });
  for (const step of Object.values(steps)) {
    await running.until("held\n");
    await step();
    running.type("\n");
  }
  const finished = await running.finish();
  return { summary: summaryIn(finished), table: finished.stderr };
}

const joulesByPhase = ({ phases }: Summary) => phases.map(({ energy }) => energy?.joules ?? null);

test("RAPL counts each package and its memory once, across a wrap, and the recording gives the same", async () => {
  const node = new FakeNode();
  const zones = { "intel-rapl:0:0": "core", "intel-rapl:1": "psys", "intel-rapl-mmio:0": "package-0" };
  for (const [zone, name] of Object.entries(zones)) node.addZone(zone, name);
  node.addZone("intel-rapl:0", "package-0", RAPL_RANGE - 40e6);
  node.addZone("intel-rapl:0:1", "dram", 5e6);
  node.addZone("intel-rapl:a", "package-10", 7e6);
  const recording = join(node.dir, "run.jgr");

  const wrap = (): void => {
    node.setZone("intel-rapl:0", 60e6);
    node.setZone("intel-rapl:0:1", 15e6);
    for (const zone of Object.keys(zones)) node.setZone(zone, 500e6);
  };
  const steps = { wrap, idle: () => {}, other: () => node.setZone("intel-rapl:a", 7.25e6) };
  const { summary, table } = await runPhases(node, steps, "--record", recording);
  expect(joulesByPhase(summary)).toEqual([110, 0, 0.25]);
  expect(summary.energy).toEqual({
    joules: 110.25,
    partial: false,
    sources: [{ kind: "rapl", joules: 110.25, share: 1 }],
  });
  expect(table).toMatch(/ 110 J {2}wrap\n/);
  expect(table).toMatch(/energy {3}110 J, \d+ W on average: the whole node's \(processors and memory\)/);
  expect(JSON.parse((await execute([jobgauge, "report", "--format", "json", recording])).stdout)).toEqual(summary);
});

test("the platform's zone is read only where there is no package", async () => {
  const node = new FakeNode();
  node.addZone("intel-rapl:0", "psys");
  const { summary } = await runPhases(node, { work: () => node.setZone("intel-rapl:0", 3e6) });
  expect(summary.energy?.joules).toBe(3);
});

test("a Cray's counter is the whole node, and a reset spoils only its own phase", async () => {
  const node = new FakeNode();
  node.setCray(48_100_000);
  node.addZone("intel-rapl:0", "package-0");
  const { summary, table } = await runPhases(node, {
    before: () => [node.setCray(48_100_240), node.setZone("intel-rapl:0", 99e6)],
    fall: () => node.setCray(10),
    restart: () => node.setCray(90_000_000, 2),
    after: () => node.setCray(90_000_060, 2),
  });
  expect(joulesByPhase(summary)).toEqual([240, null, null, 60]);
  expect(phaseOf(summary, "after").energy?.partial).toBe(false);
  expect(summary.energy).toEqual({
    joules: 300,
    partial: true,
    sources: [{ kind: "pm_counters", joules: 300, share: 1 }],
  });
  expect(table).toContain("energy   at least 300 J: the whole node's");
});

test("--no-energy reads nothing", async () => {
  const node = new FakeNode();
  node.addZone("intel-rapl:0", "package-0");
  const { summary } = await runPhases(node, { work: () => node.setZone("intel-rapl:0", 3e6) }, "--no-energy");
  expect(summary.energy).toBeNull();
});

test("watch counts energy too", async () => {
  const node = new FakeNode();
  node.setCray(1000);
  const socket = join(node.dir, "marks");
  const watch = new Running([jobgauge, "watch", "--pid", `${process.pid}`, "--mark-socket", socket, "--summary", "-"], {
    env: node.env,
  });
  await expect.poll(() => existsSync(socket)).toBe(true);
  node.setCray(1500);
  watch.child.kill("SIGTERM");
  expect(summaryIn(await watch.finished).energy?.joules).toBe(500);
});

test("with no counter that can be read, energy is unavailable and doctor says why", async (context) => {
  needsRoot(context);
  const node = new FakeNode();
  node.addZone("intel-rapl:0", "package-0");
  chmodSync(join(node.dir, "class/powercap/intel-rapl:0/energy_uj"), 0o400);
  const installed = publicInstallation().jobgauge;
  const run = await execute(asNobody([installed, "run", "--summary", "-", "--", "true"]), { env: node.env });
  expect(summaryIn(run).energy).toBeNull();
  expect(run.stderr).not.toContain("energy");
  const { stdout } = await execute(asNobody([installed, "doctor"]), { env: node.env });
  expect(stdout).toMatch(/Energy is unavailable:\n.*only Cray nodes.*\n.*only root may read.*\n.*no libnvidia-ml/);
});
