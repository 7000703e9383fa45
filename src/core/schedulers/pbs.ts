// Where the PBS family puts a job's cgroups.
//
//   OpenPBS, v1   /pbs_jobs.service/jobid/123[4].node01
//   PBS, v2       /pbs_jobs.service/jobs/123.4             element 4 of array 123
//   Torque 6      /torque/123.node01/R0.t0

export interface PbsPlace {
  scheduler: "pbs" | "torque";
  id: string;
  jobPath: string;
}

const JOB = /^.*\/(?:pbs_jobs\.service\/(?:jobid\/(\d[^/]*)|jobs\/(\d+)(?:\.(\d+))?)|torque\/(\d[^/]*))(?=\/|$)/;

export function parsePbsPath(path: string): PbsPlace | null {
  const job = JOB.exec(path);
  if (!job) return null;
  const [jobPath, v1Id, v2Id = "", element, torqueId] = job;
  if (torqueId !== undefined) return { scheduler: "torque", id: torqueId, jobPath };
  return { scheduler: "pbs", id: v1Id ?? (element === undefined ? v2Id : `${v2Id}[${element}]`), jobPath };
}

/** Whether a cgroup of this name is the one that PBS or Torque keeps its jobs beneath. */
export function isPbsRoot(name: string): boolean {
  return name === "pbs_jobs.service" || name === "torque";
}
