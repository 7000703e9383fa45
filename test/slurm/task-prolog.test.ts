import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../harness/build-workload.js";
import { asNobody, publicInstallation } from "../harness/fixtures.js";
import { execute } from "../harness/process.js";
import { queueField } from "../harness/slurm.js";

test("the TaskProlog ends a batch job's output with the table, and changes nothing else", async () => {
  const { folder, jobgauge, workload } = publicInstallation();
  execFileSync("cp", ["-r", "--parents", "integrations/slurm", "dist/native/task-prolog.so", folder], { cwd: root });
  // The sandbox's own TaskProlog runs this link if it is there.
  const link = join(process.env.SANDBOX ?? "", "site-prolog");
  symlinkSync(join(folder, "integrations/slurm/task-prolog"), link);
  onTestFinished(() => rmSync(link));
  mkdirSync(join(folder, "shy/jobgauge"), { recursive: true });
  writeFileSync(join(folder, "shy/jobgauge/off"), "");

  const runJob = async (name: string, script: string, ...more: string[]) => {
    writeFileSync(join(folder, name), script);
    const options = ["--parsable", "--mem=300M", "-D", folder, "-o", `${name}.out`, ...more];
    const id = (await execute(asNobody(["sbatch", ...options, join(folder, name), "two words", ""]))).stdout.trim();
    await expect.poll(() => queueField(id, "State"), { interval: 200 }).toMatch(/COMPLETED|FAILED/);
    return {
      status: Number(await queueField(id, "exit_code")) >> 8,
      output: readFileSync(join(folder, `${name}.out`), "utf8"),
    };
  };
  const SHOW = 'echo "ran$LD_PRELOAD$JOBGAUGE_PROLOG_PROGRAM"\n';
  const PLAIN = `#!/bin/bash\n${SHOW}`;
  const [bash, sh, python, asking, ...unmeasured] = await Promise.all([
    runJob(
      "bash",
      `#!/bin/bash -eu\necho "$# [$1] $LD_PRELOAD"\nsrun ${workload} take:100 spin:30\n(exit 7)\necho on\n`,
      "--export=ALL,LD_PRELOAD=libm.so.6",
    ),
    runJob("sh", `#!/bin/sh\n${SHOW}`, "--export=ALL,SLURM_STEP_ID=0"),
    runJob("python", "#!/usr/bin/env python3\nprint('ran')\n", "--export=PATH=/usr/bin:/bin"),
    runJob("asking", `#!/usr/bin/env -S ${jobgauge} run -- bash\n${SHOW}`),
    runJob("by-variable", PLAIN, "--export=ALL,JOBGAUGE=off"),
    runJob("by-file", PLAIN, `--export=ALL,XDG_CONFIG_HOME=${folder}/shy`),
    runJob("no-node", PLAIN, "--export=ALL,JOBGAUGE_NODE=/bin/false"),
    runJob("tiny", PLAIN, "--mem=20M"),
  ]);
  expect(bash.status).toBe(7);
  expect(bash.output).toMatch(
    /^2 \[two words\] libm\.so\.6\njobgauge: bash .*exit 7.*\n.* peak (at least )?1\d\d MiB .*--mem=/s,
  );
  for (const { status, output } of [sh, python, asking]) {
    expect([status, output.match(/^(ran.*|jobgauge:)/gm)], output).toEqual([0, ["ran", "jobgauge:"]]);
  }
  expect(unmeasured).toEqual(unmeasured.map(() => ({ status: 0, output: "ran\n" })));
});
