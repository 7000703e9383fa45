import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { advise } from "../../src/api/index.js";
import { root, workload } from "../harness/build-workload.js";
import { MiB } from "../harness/figures.js";
import { needsProgram, scratchFolder } from "../harness/fixtures.js";
import { execute, jobgauge } from "../harness/process.js";

// A sample's name is its size in KiB, and the rule "grow" takes as many MiB. No rule could run at what it asks for.
const SNAKEFILE = `include: "${root}/integrations/snakemake/jobgauge.smk"

rule grow:
    input: "{sample}.in"
    output: "{sample}.grown"
    resources: mem_mb=20
    shell: "${workload} take:{wildcards.sample} spin:30; cp {input} {output}"

rule level:
    input: "{sample}.grown"
    output: "{sample}.out"
    resources: mem_mb=20
    script: "level.py"
`;

test("a workflow runs through Slurm on other samples at the advice, and nothing is killed", {
  timeout: 180_000,
}, async (context) => {
  const snakemake = needsProgram(context, "snakemake");
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "Snakefile"), SNAKEFILE);
  writeFileSync(join(cwd, "level.py"), 'held = b"x" * (60 << 20)\nopen(snakemake.output[0], "wb").write(held[:9])\n');
  const runOn = async (samples: number[], runs: string, ...options: string[]): Promise<void> => {
    for (const sample of samples) writeFileSync(join(cwd, `${sample}.in`), Buffer.alloc(sample * 1024));
    // With CI set, Snakemake asks after its jobs every second, and not every ten.
    const env = {
      ...process.env,
      HOME: cwd,
      USER: "root",
      CI: "true",
      JOBGAUGE_RUNS: runs,
      PYTHONDONTWRITEBYTECODE: "1",
    };
    const { code, stderr } = await execute([snakemake, ...samples.map((sample) => `${sample}.out`), ...options], {
      cwd,
      env,
    });
    expect(code, stderr).toBe(0);
  };

  await runOn([40, 80, 160], "first", "--cores", "2");
  const profile = await execute([jobgauge, "advise", "first", "--format", "snakemake"], { cwd });
  mkdirSync(join(cwd, "sized"));
  writeFileSync(join(cwd, "sized/config.yaml"), profile.stdout);
  await runOn(
    [60, 200],
    "second",
    "--profile",
    "sized",
    "--slurm",
    "--jobs",
    "2",
    "--max-status-checks-per-second",
    "1",
  );

  const [before, after] = await Promise.all([advise([join(cwd, "first")]), advise([join(cwd, "second")])]);
  expect(after).toMatchObject(
    before.map(({ label, request: { memoryBytes, timeSeconds } }) => ({
      label,
      runs: 2,
      finished: 2,
      asked: { memoryBytes, timeSeconds },
    })),
  );
  expect(before.map(({ label }) => label)).toEqual(["grow", "level"]);
  expect(before[0]?.request.memoryBytes).toBeLessThan(800 * MiB);
  expect(Math.round((after[0]?.neededBytes?.highest ?? 0) / (50 * MiB))).toBe(4);
  expect(readdirSync(join(cwd, ".snakemake/slurm_logs/rule_grow"))).toHaveLength(2);
});
