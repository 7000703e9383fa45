// Scheduler jobs, as they show in cgroup paths and in a job's environment.
import { join } from "node:path";
import { userName } from "../../base/users.js";
import type { CgroupHost } from "../linux/cgroup/host.js";
import { childNames } from "../linux/cgroup/subtree.js";
import type { Job } from "../sampling/summary.js";
import { parsePbsPath } from "./pbs.js";
import { parseSlurmPath } from "./slurm.js";

/** Where a cgroup lies within a job. */
export interface JobLocation extends Pick<Job, "scheduler" | "id"> {
  uid: number | null;
  jobPath: string;
  taskPath: string | null;
  /** In a step that srun started, as opposed to the job's script or shell. */
  inParallelStep: boolean;
}

export function parseJobPath(path: string): JobLocation | null {
  const slurm = parseSlurmPath(path);
  if (slurm) {
    const { step, ...place } = slurm;
    return { scheduler: "slurm", ...place, inParallelStep: step !== null && /^\d/.test(step) };
  }
  const pbs = parsePbsPath(path);
  return pbs && { ...pbs, uid: null, taskPath: null, inParallelStep: false };
}

/** The jobs that have a cgroup on this host. */
export function listJobs(host: CgroupHost): JobLocation[] {
  const jobsAt = (path: string, dir: string): JobLocation[] => {
    const job = parseJobPath(path);
    return job ? [job] : childNames(dir).flatMap((name) => jobsAt(join(path, name), join(dir, name)));
  };
  const mount = host.memory?.mounts[0];
  return mount ? jobsAt(mount.root, mount.mountPoint) : [];
}

function jobInEnvironment(env: NodeJS.ProcessEnv): Pick<Job, "scheduler" | "id"> | null {
  if (env.SLURM_JOB_ID) return { scheduler: "slurm", id: env.SLURM_JOB_ID };
  // Only Torque sets PBS_NUM_PPN.
  return env.PBS_JOBID ? { scheduler: env.PBS_NUM_PPN ? "torque" : "pbs", id: env.PBS_JOBID } : null;
}

/**
 * The job that this process is part of. The environment serves where the path cannot: at a site without
 * cgroups, and for the number behind a SLUID. It only labels the user's own summary, so it is not a matter of trust.
 */
export function ownJob(place: JobLocation | null, env: NodeJS.ProcessEnv): Job | null {
  const job = place && /^\d/.test(place.id) ? place : (jobInEnvironment(env) ?? place);
  return job && { scheduler: job.scheduler, id: job.id, user: userName(process.getuid?.() ?? 0) };
}

/** How many CPUs the scheduler says that it gave to this task, or to the job on this node. */
export function allocatedCpus(env: NodeJS.ProcessEnv, inParallelStep: boolean): number | null {
  const count = Number(
    inParallelStep ? (env.SLURM_CPUS_PER_TASK ?? 1) : (env.SLURM_CPUS_ON_NODE ?? env.PBS_NUM_PPN ?? env.NCPUS),
  );
  return Number.isInteger(count) && count > 0 ? count : null;
}
