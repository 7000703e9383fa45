import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { advise } from "../../src/api/index.js";
import { root, workload } from "../harness/build-workload.js";
import { MiB } from "../harness/figures.js";
import { needsProgram, scratchFolder } from "../harness/fixtures.js";
import { execute } from "../harness/process.js";

// Each of the first two rules holds its memory until the other has taken its own.
const RULES = `
import os, threading, time

rule all:
    input: "small.out", "large.out", "script.out", "wrapper.out", "strict.out", "status.out", "block.out", "boxed.out", "endless.out"

rule small:
    output: "small.out"
    shell: "(until [ -s large.up ]; do sleep 0.05; done) | ${workload} take:40 spin:30 say:up wait >small.up; touch {output}"

rule large:
    input: "input"
    output: "large.out"
    resources: mem_mb=5000, runtime=30
    shell: "(until [ -s small.up ]; do sleep 0.05; done) | ${workload} take:200 spin:30 say:up wait >large.up; touch {output}"

rule scripted:
    output: "script.out"
    script: "wrapper.py"

rule wrapped:
    output: "wrapper.out"
    wrapper: "file://" + os.getcwd()

rule strict:
    output: "strict.out"
    shell: "false | true; touch {output}"

rule status:
    output: "status.out"
    shell: "exit 7"

rule block:
    output: "block.out"
    run: shell("touch {output}")

rule boxed:
    output: "boxed.out"
    container: "input"
    shell: "echo $IN_BOX >{output}"

rule endless:
    output: "endless.out"
    shell: "echo {jobid} >id; mv id endless.id; exec sleep 1000"

# Snakemake kills a job in this way when another of its pipe has failed.
def kill_endless():
    while not os.path.exists("endless.id"):
        time.sleep(0.05)
    while int(open("endless.id").read()) not in shell._processes:
        time.sleep(0.05)
    shell.kill(int(open("endless.id").read()))

onstart:
    threading.Thread(target=kill_endless).start()
`;

/** Singularity runs what follows the image, which here is the file "input". */
const SINGULARITY = `#!/bin/sh
[ "$1" != --version ] || exec echo singularity version 3.8.0
until [ "\${1##*/}" = input ]; do shift; done
shift
IN_BOX=yes exec "$@"
`;

test("one line measures each job of a Snakefile under its rule's name, and changes no outcome", async (context) => {
  const snakemake = needsProgram(context, "snakemake");
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "Snakefile"), `include: "${root}/integrations/snakemake/jobgauge.smk"\n${RULES}`);
  writeFileSync(join(cwd, "wrapper.py"), 'open(snakemake.output[0], "w").write("done")\n');
  writeFileSync(join(cwd, "input"), Buffer.alloc(12_345));
  writeFileSync(join(cwd, "singularity"), SINGULARITY, { mode: 0o755 });
  const env = { ...process.env, HOME: cwd, PATH: `${cwd}:${process.env.PATH}`, PYTHONDONTWRITEBYTECODE: "1" };
  const { code, stderr } = await execute([snakemake, "--cores", "12", "--keep-going", "--use-singularity"], {
    cwd,
    env,
  });

  const made = ["small", "large", "script", "strict", "status", "block"].filter((name) =>
    existsSync(join(cwd, `${name}.out`)),
  );
  expect([code, made], stderr).toEqual([1, ["small", "large", "script", "block"]]);
  expect(readFileSync(join(cwd, "boxed.out"), "utf8")).toBe("yes\n");
  expect(stderr).not.toContain("jobgauge:");

  const advice = Object.fromEntries((await advise([join(cwd, "jobgauge-runs")])).map((each) => [each.label, each]));
  expect(advice).toMatchObject({
    large: {
      finished: 1,
      inputBytes: { highest: 12_345 },
      asked: { memoryBytes: 5000 * MiB, cpus: 1, timeSeconds: 1800 },
    },
    scripted: { runs: 1, finished: 1 },
    wrapped: { runs: 1, finished: 1 },
    boxed: { finished: 1 },
    strict: { cutShort: 1 },
    status: { cutShort: 1 },
  });
  expect(advice).not.toHaveProperty("block");
  const neededMiB = (rule: string): number => (advice[rule]?.neededBytes?.highest ?? 0) / MiB;
  expect([Math.round(neededMiB("small") / 40), Math.round(neededMiB("large") / 200)]).toEqual([1, 1]);
});
