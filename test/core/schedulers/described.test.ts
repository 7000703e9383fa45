// Adds a scheduler the way that a developer would, by describing it, and looks for it in every part of jobgauge.
import { expect, test, vi } from "vitest";
import { Matcher } from "../../../src/agent/jobs/matcher.js";
import { defaultsOf } from "../../../src/base/settings/setting.js";
import { PBS_SETTINGS } from "../../../src/clients/pbs/settings.js";
import { adviceFor } from "../../../src/core/doctor/advice.js";
import { readCgroupHost } from "../../../src/core/linux/cgroup/host.js";
import { cpusIn, survey } from "../../../src/core/measure/scopes.js";
import { expandName } from "../../../src/core/report/output-name.js";
import { formatTable } from "../../../src/core/report/table.js";
import { ANY_SCHEDULER, describeCgroup } from "../../../src/core/schedulers/jobs.js";
import type { Scheduler } from "../../../src/core/schedulers/scheduler.js";
import { schedulersOf } from "../../../src/rescue/guard/schedulers.js";
import { summaryOf } from "../../harness/summaries.js";

vi.mock("../../../src/core/schedulers/index.js", async (original) => {
  const made: Scheduler = {
    id: "madeup",
    label: "Madeup",
    cgroupSetUp: "CGROUPS=on",
    isRoot: (name) => name === "madeup",
    locate(path) {
      const [jobPath, id = ""] = /^.*\/madeup\/job\.(\d+)(?=\/|$)/.exec(path) ?? [];
      return jobPath === undefined ? null : { id, uid: null, jobPath, taskPath: null, inParallelStep: false };
    },
    readEnvironment: (env) => ({ id: env.MADEUP_JOB, nodeCpus: env.MADEUP_CPUS }),
    spellRequest: ({ memoryBytes, cpus }) => `-n ${cpus} -M ${memoryBytes / 2 ** 20}`,
  };
  return { SCHEDULERS: [...(await original<{ SCHEDULERS: Scheduler[] }>()).SCHEDULERS, made] };
});

const ENV = { MADEUP_JOB: "31", MADEUP_CPUS: "6" };

test("a run knows its job and its CPUs, and gives the request in the scheduler's words", () => {
  const surroundings = survey(readCgroupHost(), ENV);
  const { job } = surroundings;
  const table = formatTable(summaryOf([{ mebibytes: 100 }], { job, cpus: cpusIn(surroundings, "tree") }), false);
  expect(table).toContain("Madeup job 31");
  expect(table).toContain("request  -n 1 -M 120 ");
  expect(expandName("job-%j.jgr", ENV)).toBe("job-31.jgr");
});

test("the agent finds its jobs, and a post-mortem names them", () => {
  const matcher = new Matcher([]);
  expect(matcher.isJobRoot("/madeup")).toBe(true);
  expect(matcher.jobAt("/madeup/job.31")).toMatchObject({ scheduler: "madeup", id: "31" });
  expect(describeCgroup("/sys/fs/cgroup/madeup/job.31")).toBe("job 31");
});

test("messages name it, and doctor says how to give its jobs cgroups", () => {
  expect(ANY_SCHEDULER).toBe("Slurm, PBS, Torque or Madeup");
  expect(adviceFor(survey(readCgroupHost(), ENV), "tree", false)).toEqual([expect.stringContaining(": CGROUPS=on.")]);
});

test("the guard does not ask PBS about its jobs", async () => {
  const pbs = { ...defaultsOf(PBS_SETTINGS), binDir: "/nowhere" };
  const clients = schedulersOf({ squeue: "/nowhere", scontrol: "/nowhere" }, pbs, new AbortController().signal);
  expect(clients.get("madeup")).toBeUndefined();
  await expect(clients.get("torque")?.standing("31")).rejects.toMatchObject({ code: "PROGRAM_NOT_FOUND" });
});
