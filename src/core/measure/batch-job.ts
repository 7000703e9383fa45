import { cgroupOfProcess, readCgroupHost } from "../linux/cgroup/host.js";
import { fromEnvironment, parseJobPath } from "../schedulers/jobs.js";

/** jobgauge knows nothing else of LSF, Grid Engine, Flux and HTCondor, but their users have waited in a queue too. */
const OTHER_SCHEDULERS = ["LSB_JOBID", "SGE_JOB_SPOOL_DIR", "FLUX_JOB_ID", "_CONDOR_JOB_AD"];

/** Whether this process is part of a batch job. Nothing but wrong usage may keep such a job's command from running. */
export function isInBatchJob(): boolean {
  if (fromEnvironment(process.env, "id") || OTHER_SCHEDULERS.some((name) => process.env[name])) return true;
  try {
    return parseJobPath(cgroupOfProcess(readCgroupHost(), "self")?.memory.path ?? "") !== null;
  } catch {
    return false;
  }
}
