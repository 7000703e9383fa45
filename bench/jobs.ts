// The jobs that the contenders sample: real cgroups, laid out as the schedulers lay them out.

import { MiB } from "../src/base/units.js";
import { Spiker } from "../src/core/rate-bench/spiker.js";
import { Cgroup } from "../test/harness/cgroups.js";

export interface Job {
  cgroup: Cgroup;
  /** Where the job's script runs, and so where a sampler does. */
  script: Cgroup;
  spiker: Spiker;
}

/** "flat" is one cgroup, as under PBS. "nested" is a Slurm job with its extern and batch steps and one of srun. */
export async function withJob<T>(layout: "flat" | "nested", use: (job: Job) => Promise<T>): Promise<T> {
  const scratch = Cgroup.scratch();
  try {
    const cgroup = layout === "flat" ? scratch.child("pbs_jobs.service/jobid/1.server") : scratch.slurmJob(1);
    const [script = cgroup, work = cgroup] =
      layout === "flat" ? [] : ["batch", 0, "extern"].map((step) => cgroup.slurmTask(step));
    cgroup.limit(2048 * MiB);
    const spiker = await Spiker.start();
    work.add(spiker.pid);
    return await use({ cgroup, script, spiker });
  } finally {
    await scratch.remove();
  }
}

/** Keeps the job's memory moving, by growing and freeing 256 MiB over and over, until the job is removed. */
export function churn({ spiker }: Job): void {
  const plan = { sizeBytes: 256 * MiB, holdMs: 0, restMs: 0, hugePages: false };
  // The job is removed long before the last of them, and that fails this.
  spiker.make(Array.from({ length: 10_000 }, () => plan)).catch(() => {});
}
