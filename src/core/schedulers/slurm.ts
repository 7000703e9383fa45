// Where Slurm puts a job's cgroups.
//
//   v1          /slurm_node1/uid_1000/job_42/step_0/task_3
//   v2          /system.slice/slurmstepd.scope/job_42/step_0/user/task_3
//   v2, 26.05   /system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_0/user/task_3

export interface SlurmPlace {
  /** A number, or a SLUID. An array element has a number of its own, which is not the "5_0" of squeue. */
  id: string;
  /** Only v1 has it in the path. */
  uid: number | null;
  jobPath: string;
  /** A number for a step of srun; otherwise batch, extern or interactive. */
  step: string | null;
  taskPath: string | null;
}

const JOB =
  /^.*\/(?:slurm(?:_[^/]+)?\/uid_(\d+)\/job_(\d+)|(?:[^/]+_)?slurmstepd\.scope\/(?:job_(\d+)|(s[0-9A-HJKMNP-TV-Z]{13})))(?=\/|$)/;
const BELOW_JOB = /^\/step_([^/]+)((?:\/user)?\/task_\d+(?=\/|$))?/;

export function parseSlurmPath(path: string): SlurmPlace | null {
  const job = JOB.exec(path);
  if (!job) return null;
  const [jobPath, uid, v1Id, v2Id, sluid = ""] = job;
  const [stepAndTask, step = null, task] = BELOW_JOB.exec(path.slice(jobPath.length)) ?? [];
  return {
    id: v1Id ?? v2Id ?? sluid,
    uid: uid === undefined ? null : Number(uid),
    jobPath,
    step,
    taskPath: task === undefined ? null : `${jobPath}${stepAndTask}`,
  };
}

/** Whether a cgroup of this name is the one that Slurm keeps its jobs beneath. */
export function isSlurmRoot(name: string): boolean {
  return /^(slurm(_.+)?|(.+_)?slurmstepd\.scope)$/.test(name);
}
