// What `systemd-run --user --scope -p Delegate=yes` gives a user: a cgroup of their own, with them alone in it.
import { execFileSync } from "node:child_process";
import { expect, type TestContext, test } from "vitest";
import { subfolders } from "../harness/cgroups.js";
import { expectNeeded, MiB } from "../harness/figures.js";
import { asNobody, NOBODY, publicInstallation, scratchCgroup } from "../harness/fixtures.js";
import { HOLD } from "../harness/holding.js";
import { execute, Running, summaryIn } from "../harness/process.js";

function stage(context: TestContext) {
  const scope = scratchCgroup(context).child("run-1.scope");
  execFileSync("chown", [
    String(NOBODY),
    ...["", "cgroup.procs", "cgroup.subtree_control"].map((file) => `${scope.memoryDir}/${file}`),
  ]);
  const expectAsItWas = () =>
    expect([subfolders(scope.memoryDir), scope.read("cgroup.subtree_control").trim()]).toEqual([[], ""]);
  return {
    ...publicInstallation({ withLibrary: true }),
    expectAsItWas,
    inside: (command: string[]) => scope.enter(asNobody(command)),
  };
}

test("alone in it, a user with no rights gets the command scope and a limit", async (context) => {
  const { jobgauge, workload, inside, expectAsItWas } = stage(context);
  const run = [jobgauge, "run", "--memory-limit", "300M", "--summary", "-", "--", workload, "take:100", "mark:held"];
  const summary = summaryIn(await execute(inside(run)));
  expect(summary).toMatchObject({
    source: { kind: "cgroup-v2", scope: "command" },
    memory: { limitBytes: 300 * MiB },
    notes: [],
  });
  expectNeeded(summary, 100);
  expectAsItWas();
});

test("with company, it is left as it is and the tree is used", async (context) => {
  const { jobgauge, workload, inside, expectAsItWas } = stage(context);
  await new Running(inside([workload, ...HOLD])).until("held");
  expect(summaryIn(await execute(inside([jobgauge, "run", "--summary", "-", "true"]))).source.scope).toBe("tree");
  expect((await execute(inside([jobgauge, "doctor"]))).stdout).toContain("shared with 1 other process");
  expectAsItWas();
});

test("calls of the library at the same time each get a cgroup, and the program ends up where it began", async (context) => {
  const { folder, workload, inside, expectAsItWas } = stage(context);
  const source = `
    import { readFileSync } from "node:fs";
    import { measure } from "${folder}/dist/api/index.js";
    const summaries = await Promise.all([30, 60].map((size) => measure(["${workload}", "take:" + size, "mark:held"])));
    console.log(JSON.stringify({ summaries, cgroup: readFileSync("/proc/self/cgroup", "utf8") }));`;
  const { summaries, cgroup } = JSON.parse(
    (await execute(inside([process.execPath, "--input-type=module", "-e", source]))).stdout,
  );
  expect(summaries).toMatchObject([{ source: { scope: "command" } }, { source: { scope: "command" } }]);
  expectNeeded(summaries[0], 30);
  expectNeeded(summaries[1], 60);
  expect(cgroup).toMatch(/run-1.scope\n$/);
  expectAsItWas();
});
