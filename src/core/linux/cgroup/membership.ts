// /proc/PID/cgroup
//
//   4:memory:/slurm/uid_1000/job_42/step_batch/task_0
//   2:cpu,cpuacct:/user.slice
//   0::/user.slice/session-3.scope

/** The key of the v2 hierarchy, which lists no controllers. */
export const UNIFIED = "";

/** A process's path in the hierarchy of each controller. On v1 these can all differ. */
export function parseMembership(text: string): Map<string, string> {
  const paths = new Map<string, string>();
  for (const [, controllers = "", path = ""] of text.matchAll(/^\d+:([^:\n]*):(\/.*)$/gm)) {
    for (const controller of controllers.split(",")) paths.set(controller, path);
  }
  return paths;
}
