import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../harness/fixtures.js";
import { execute, jobgauge } from "../harness/process.js";

test("pbsnodes is an executable in an absolute folder of PATH, or else in PBS_EXEC", async () => {
  const cwd = scratchFolder();
  const install = (folder: string, mode: number): string => {
    const file = join(cwd, folder, "pbsnodes");
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `#!/bin/sh\necho "ran in ${folder}" >&2; exit 1\n`, { mode });
    return dirname(file);
  };
  const complaint = async (PATH: string, PBS_EXEC = ""): Promise<string> => {
    const env = { PATH, PBS_EXEC, PBS_HOME: cwd, PBS_CONF_FILE: "/dev/null", JOBGAUGE_NODE: process.execPath };
    return (await execute([jobgauge, "cray", "status", "--vnodes", "a"], { cwd, env })).stderr;
  };
  for (const folder of [".", "relative", "pbs/bin"]) install(folder, 0o755);
  const unfit = `:.:relative:${install("plain", 0o644)}`;
  expect(await complaint(`${unfit}:${install("absolute", 0o755)}`)).toContain("ran in absolute");
  expect(await complaint(unfit, join(cwd, "pbs"))).toContain("ran in pbs/bin");
  for (const path of [unfit, ""]) expect(await complaint(path)).toContain("pbsnodes is not on PATH");
});
