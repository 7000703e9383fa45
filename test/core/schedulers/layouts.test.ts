import { expect, test } from "vitest";
import { describeCgroup, ownJob, parseJobPath } from "../../../src/core/schedulers/jobs.js";

test.for([
  { job: "/slurm_node1/uid_1000/job_2", below: "/step_1/task_0", id: "2", uid: 1000, step: "1", task: true },
  { job: "/slurm/uid_0/job_42", below: "/step_batch", id: "42", uid: 0, step: "batch", task: false },
  { job: "/slurm/uid_0/job_42", below: "", id: "42", uid: 0, step: null, task: false },
  {
    job: "/system.slice/slurmstepd.scope/job_7",
    below: "/step_0/user/task_12",
    id: "7",
    uid: null,
    step: "0",
    task: true,
  },
  {
    job: "/system.slice/n1_slurmstepd.scope/job_7",
    below: "/step_0/slurm",
    id: "7",
    uid: null,
    step: "0",
    task: false,
  },
  {
    job: "/system.slice/slurmstepd.scope/job_7",
    below: "/step_0/user/task_special",
    id: "7",
    uid: null,
    step: "0",
    task: false,
  },
  {
    job: "/system.slice/slurmstepd.scope/s5K1KKYAYG5D00",
    below: "/step_batch/user/task_0",
    id: "s5K1KKYAYG5D00",
    uid: null,
    step: "batch",
    task: true,
  },
])("Slurm: $job$below", ({ job, below, id, uid, step, task }) => {
  expect(parseJobPath(job + below)).toEqual({
    scheduler: "slurm",
    id,
    uid,
    jobPath: job,
    taskPath: task ? job + below : null,
    inParallelStep: step === "0" || step === "1",
  });
});

test("a cgroup beneath a task is in that task", () => {
  expect(parseJobPath("/slurm/uid_1/job_2/step_0/task_3/mine")?.taskPath).toBe("/slurm/uid_1/job_2/step_0/task_3");
});

test.for([
  { job: "/pbs_jobs.service/jobid/123.node01", below: "", scheduler: "pbs", id: "123.node01" },
  { job: "/pbs_jobs.service/jobid/123[4].node01", below: "", scheduler: "pbs", id: "123[4].node01" },
  { job: "/pbs_jobs.service/jobs/123", below: "/child", scheduler: "pbs", id: "123" },
  { job: "/pbs_jobs.service/jobs/123.4", below: "", scheduler: "pbs", id: "123[4]" },
  { job: "/torque/9.head", below: "/R0.t0", scheduler: "torque", id: "9.head" },
])("PBS: $job$below", ({ job, below, scheduler, id }) => {
  expect(parseJobPath(job + below)).toEqual({
    scheduler,
    id,
    jobPath: job,
    uid: null,
    taskPath: null,
    inParallelStep: false,
  });
});

test.for([
  "/",
  "/user.slice/job_1",
  "/slurm/uid_1",
  "/slurm/uid_1/job_2x",
  "/system.slice/slurmstepd.scope/system",
  "/pbs_jobs.service/jobid",
  "/pbs_jobs.service/jobid/123.node01.orphan",
  "/mytorque/1",
])("%s is no job", (path) => expect(parseJobPath(path)).toBeNull());

test.for([
  ["/slurm/uid_1/job_2", "job 2"],
  ["/slurm/uid_1/job_2/step_batch", "step batch of job 2"],
  ["/slurmstepd.scope/job_2/step_0/user", "step 0 of job 2"],
  ["/slurmstepd.scope/job_2/step_0/user/task_3", "task 3 of step 0"],
  ["/slurmstepd.scope/job_2/step_0/user/task_3/mine", null],
  ["/torque/9.head", "job 9.head"],
  ["/torque/9.head/R0.t0", null],
] as const)("%s is called %s", ([path, name]) => expect(describeCgroup(path)).toBe(name));

test.for([
  [{ SLURM_JOB_ID: "7", PBS_JOBID: "7" }, "slurm"],
  [{ PBS_JOBID: "7" }, "pbs"],
  [{ PBS_JOBID: "7", PBS_NUM_PPN: "4" }, "torque"],
] as const)("%o is a job of %s", ([env, scheduler]) =>
  expect(ownJob(null, env)?.job).toMatchObject({ scheduler, id: "7" }),
);

const NOTHING = { name: null, arrayId: null, arrayIndex: null, account: null, timeLimitSeconds: null, state: null };
const START = { SLURM_JOB_ID: "7", SLURM_JOB_START_TIME: "1700000000" };

test.for([
  [{ SLURM_JOB_ID: "7" }, {}],
  [
    { SLURM_JOB_ID: "7", SLURM_JOB_NAME: "align", SLURM_JOB_ACCOUNT: "lab" },
    { name: "align", account: "lab" },
  ],
  [
    { SLURM_JOB_ID: "7", SLURM_ARRAY_JOB_ID: "5", SLURM_ARRAY_TASK_ID: "0" },
    { arrayId: "5", arrayIndex: 0 },
  ],
  [{ SLURM_JOB_ID: "7", SLURM_ARRAY_JOB_ID: "5", SLURM_ARRAY_TASK_ID: "", SLURM_JOB_NAME: "" }, {}],
  [{ ...START, SLURM_JOB_END_TIME: "1700003600" }, { timeLimitSeconds: 3600 }],
  [{ ...START, SLURM_JOB_END_TIME: String(1_700_000_000 + 365 * 86_400) }, {}],
  [{ ...START, SLURM_JOB_END_TIME: "0" }, {}],
  [START, {}],
  [
    {
      PBS_JOBID: "123[4].head",
      PBS_ARRAY_ID: "123[].head",
      PBS_ARRAY_INDEX: "4",
      PBS_JOBNAME: "align",
      PBS_ACCOUNT: "lab",
    },
    { name: "align", account: "lab", arrayId: "123", arrayIndex: 4 },
  ],
  [{ PBS_JOBID: "9.head", PBS_NUM_PPN: "1", PBS_WALLTIME: "600" }, { timeLimitSeconds: 600 }],
] as const)("%o tells %o of its job", ([env, details]) => {
  expect(ownJob(null, env)?.job).toMatchObject({ ...NOTHING, ...details });
});
