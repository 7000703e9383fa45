import { expect, test } from "vitest";
import { expectNeeded, MiB } from "../harness/figures.js";
import { NOBODY, publicInstallation, scratchCgroup } from "../harness/fixtures.js";
import { execute, summaryIn } from "../harness/process.js";

test("a step's cgroup is used where a container shows it as the root", async (context) => {
  const step = scratchCgroup(context).slurmJob(42, NOBODY).slurmTask(0);
  step.limit(300 * MiB);
  const { jobgauge, workload } = publicInstallation();
  const script = `umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && mount -o remount,bind,ro /sys/fs/cgroup &&
    exec ${jobgauge} run --summary - -- ${workload} take:60 mark:held`;
  const env = { ...process.env, SLURM_JOB_ID: "42", SLURM_STEP_ID: "0" };
  const summary = summaryIn(await execute(step.enter(["unshare", "--cgroup", "--mount", "sh", "-c", script]), { env }));
  expect(summary).toMatchObject({ source: { kind: "cgroup-v2", scope: "task" }, memory: { limitBytes: 300 * MiB } });
  expectNeeded(summary, 60);
});
