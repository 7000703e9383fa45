import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { Summary } from "../../src/api/index.js";
import type { Metrics } from "./agent.js";
import { asNobody, publicInstallation } from "./fixtures.js";
import { execute } from "./process.js";

/** After these lines a script has a working sacct. A job reaches the accounts up to five seconds after its start. */
export const AWAIT_ACCOUNTS = `export SLURM_CONF=${process.env.SANDBOX}/accounts.conf
until sacct -XnP -o SubmitLine -j $SLURM_JOB_ID | grep -q sbatch; do sleep 0.2; done`;

/** Submits a script, which has `jobgauge` and `workload` on its PATH. */
export async function submit(script: string, ...options: string[]) {
  const { folder } = publicInstallation();
  writeFileSync(join(folder, "job.sh"), `#!/bin/bash\nPATH=${folder}/dist/bin:${folder}:$PATH\n${script}\n`);
  const submitted = await execute(
    asNobody(["sbatch", "--parsable", "-D", folder, "-o", "output", ...options, join(folder, "job.sh")]),
  );
  expect(submitted).toMatchObject({ code: 0, stderr: "" });
  const id = submitted.stdout.trim();
  // The job of a test that has failed would keep the node from those of all later tests.
  onTestFinished(async () => {
    await execute(["scancel", "--quiet", id]);
  });
  const read = (file: string): string =>
    existsSync(join(folder, file)) ? readFileSync(join(folder, file), "utf8") : "";
  return {
    id,
    folder,
    output: () => read("output"),
    summary: (file = "summary.json"): Summary => JSON.parse(read(file)),
    ended: () =>
      expect.poll(async () => (await execute(["squeue", "-h", "-j", id])).stdout, { interval: 100 }).toBe(""),
  };
}

/** A job of 300 MiB whose script begins once the guard may freeze it. */
export async function submitGuarded(agent: Metrics, script: string, ...options: string[]) {
  const job = await submit(`until [ -e go ]; do sleep 0.05; done\n${script}`, "--mem=300M", ...options);
  await agent.until("jobgauge_guard_jobs_freezable", 1);
  writeFileSync(join(job.folder, "go"), "");
  return job;
}

/** What squeue says of a job, which may have ended. */
export async function queueField(id: string, name: string): Promise<string> {
  return (await execute(["squeue", "-h", "--states=all", "-j", id, "-O", name])).stdout.trim();
}

/** Has a requeued job start again, which Slurm would put off for two minutes. */
export async function restartNow(id: string): Promise<void> {
  const state = () => queueField(id, "State");
  await expect.poll(state, { interval: 100 }).toBe("PENDING");
  // A node refuses a job whose new credential is of the second in which the old one was revoked.
  const revokedBy = Math.ceil(Date.now() / 1000);
  await expect.poll(() => Date.now() / 1000).toBeGreaterThan(revokedBy + 0.1);
  const hurry = () => execute(["scontrol", "update", `JobId=${id}`, "StartTime=now"]).then(state);
  await expect.poll(hurry, { interval: 500 }).not.toBe("PENDING");
}
