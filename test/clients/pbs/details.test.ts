import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Runner } from "../../../src/clients/pbs/commands.js";
import { describeOpenPbsJobs, describeTorqueJobs } from "../../../src/clients/pbs/details.js";
import { MiB } from "../../harness/figures.js";

const captured = (name: string) => readFileSync(join(import.meta.dirname, "../../fixtures/pbs", name), "utf8");

test("a job that OpenPBS killed is read, though another in the call is unknown", async () => {
  const stdout = captured("openpbs/qstat-xf-json-killed-mem.out");
  const run: Runner = async () => ({ status: 153, stdout, stderr: "qstat: Unknown Job Id 999.node01\n" });
  expect(Object.fromEntries(await describeOpenPbsJobs(run, ["58", "999"]))).toEqual({
    58: expect.objectContaining({
      name: "over_mem",
      owner: "alice",
      ending: "out-of-memory",
      cpus: 1,
      memoryBytes: 100 * MiB,
    }),
  });
});

test("an OpenPBS that keeps no history is asked again without -x", async () => {
  const run: Runner = async (_, args) =>
    args.includes("-x")
      ? { status: 1, stdout: "", stderr: "qstat: PBS is not configured to maintain job history\n" }
      : { status: 0, stdout: captured("openpbs/qstat-f-json-two-hosts.out"), stderr: "" };
  expect((await describeOpenPbsJobs(run, ["68.node01"])).get("68.node01")).toMatchObject({
    hostCount: 2,
    ending: null,
  });
});

test("a job that Torque has finished has its time limit and its end", async () => {
  const run: Runner = async () => ({ status: 0, stdout: captured("torque-6.1/qstat-x-t-all.out"), stderr: "" });
  expect((await describeTorqueJobs(run, ["4.node01"])).get("4.node01")).toMatchObject({
    name: "finished",
    timeLimitSeconds: 3600,
    cpus: 1,
    ending: "completed",
  });
});
