import { enclosingCgroup, type Surroundings } from "../measure/scopes.js";
import type { Scope } from "../sampling/summary.js";
import { ANY_SCHEDULER, schedulerNamed } from "../schedulers/jobs.js";

function howToGetCommandScope({ own }: Surroundings): string {
  if (own?.version === 1)
    return "On cgroup v1, run as root, or in a cgroup whose folder an administrator has given to you.";
  const user = process.geteuid?.() === 0 ? "" : " --user";
  return `Start it alone in a delegated cgroup: systemd-run${user} --scope -p Delegate=yes jobgauge run -- COMMAND`;
}

/** Says how to get better figures than `scope` gives here. */
export function adviceFor(surroundings: Surroundings, scope: Scope, canMakeCgroup: boolean): string[] {
  const { host, job, place } = surroundings;
  const setUp = schedulerNamed(job?.scheduler)?.cgroupSetUp;
  if (!host.memory) {
    return [
      "No memory cgroups are mounted. In a container, mount /sys/fs/cgroup; on a host, boot without cgroup_disable=memory.",
    ];
  }
  if (scope === "job" || scope === "task") {
    const advice: string[] = [];
    if (job && !enclosingCgroup(surroundings, scope).cpu) {
      advice.push(`This job's cgroup counts no CPU time, so that of its steps is missed. It needs ${setUp}.`);
    }
    if (canMakeCgroup) advice.push("To measure one command apart from the rest of the job, use --scope command.");
    return advice;
  }
  if (job) {
    const missing = place?.inParallelStep ? "tasks" : "jobs";
    return [`Ask your administrator to give ${missing} a memory cgroup: ${setUp}.`];
  }
  if (scope === "command") return [];
  return [
    `Inside a ${ANY_SCHEDULER} job, jobgauge reads the job's cgroup and needs no rights.`,
    howToGetCommandScope(surroundings),
  ];
}
