// The wrapper here stands in for Nextflow's .command.run. It has the parts of that which the hook depends on.
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { advise } from "../../src/api/index.js";
import { root, workload } from "../harness/build-workload.js";
import { MiB } from "../harness/figures.js";
import { scratchFolder } from "../harness/fixtures.js";
import { execute, jobgauge } from "../harness/process.js";

const [, HOOK = ""] = readFileSync(join(root, "integrations/nextflow/jobgauge.config"), "utf8").split("'''");

async function runTask(launch: string, variables: NodeJS.ProcessEnv = {}) {
  const work = join(scratchFolder(), "work 100%j");
  const cwd = join(work, "ab/cdef");
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(work, "reads"), Buffer.alloc(MiB));
  symlinkSync(join(work, "reads"), join(cwd, "reads"));
  const wrapper = `### name: 'QC:TRIM (it's $(touch evil))'
set -eu
NXF_PRIVATE=kept
nxf_helper() { echo "$NXF_PRIVATE"; }
nxf_launch() { ${launch}; }
jobgauge_asked=cpus=2,memory=${1024 * MiB},time=0ms
${HOOK}
set +e
nxf_launch &
wait $!`;
  writeFileSync(join(cwd, ".command.run"), wrapper);
  const env = { ...process.env, PATH: `${dirname(jobgauge)}:${process.env.PATH}`, ...variables };
  return { ...(await execute(["bash", ".command.run"], { cwd, env })), runs: join(work, "jobgauge-runs") };
}

test("the hook has no backslash, which Groovy would take as an escape", () => {
  expect(HOOK).toMatch(/^[^\\]+$/);
});

test("a task is measured under its process's name, with its output and status as they were", async () => {
  const { runs, ...finished } = await runTask(`nxf_helper; ${workload} take:100 spin:30; sh -c 'echo problem >&2'`);
  expect(finished).toMatchObject({ code: 0, stdout: "kept\n", stderr: "problem\n" });
  const [advice] = await advise([runs]);
  expect(advice).toMatchObject({ label: "QC:TRIM", asked: { cpus: 2, memoryBytes: 1024 * MiB, timeSeconds: null } });
  expect((advice?.inputBytes?.highest ?? 0) / MiB).toBeCloseTo(1, 1);
  expect(Math.round((advice?.neededBytes?.highest ?? 0) / (100 * MiB))).toBe(1);
  expect((await runTask("sh -c 'exit 7'")).code).toBe(7);
});

test.for([
  ["under Docker", "echo docker run image >/dev/null; echo ran", {}],
  ["with no jobgauge", "echo ran", { PATH: "/usr/bin:/bin" }],
  ["that has been told not to", "echo ran", { JOBGAUGE: "off" }],
  ["with nowhere to write", "echo ran", { JOBGAUGE_RUNS: "/dev/null/runs" }],
] as const)("a task %s runs unmeasured", async ([, launch, variables]) => {
  const { code, stdout, runs } = await runTask(launch, variables);
  expect([code, stdout, existsSync(runs)]).toEqual([0, "ran\n", false]);
});
