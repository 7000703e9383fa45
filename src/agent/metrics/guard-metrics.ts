import type { GuardView } from "../../rescue/guard/guard.js";
import { labels, ownFamily } from "./exposition.js";

/** Only the jobs in `visibleIds` get series of their own, unless that is null. */
export function guardMetrics({ settings, counts, lentBytes, jobs }: GuardView, visibleIds: Set<string> | null): string {
  type Job = (typeof jobs)[number];
  const whole: [name: string, help: string, value: number | null][] = [
    ["dry_run", "1 if the guard's figures are what it would have done.", Number(settings.dryRun)],
    ["pool_bytes", "The memory that the guard may lend.", settings.poolBytes],
    ["lent_bytes", "How much of that is on loan.", lentBytes],
    ["jobs", "Jobs that can get a loan.", jobs.filter(({ hasTerms }) => hasTerms).length],
    ["jobs_freezable", "Jobs that may be frozen.", jobs.filter(({ mayBeFrozen }) => mayBeFrozen).length],
    ["loans_total", "Times that a job's loan began or grew.", counts.loans],
    ["resets_total", "Loans that ended because the job's limit was written again.", counts.resets],
    ["freezes_total", "Waits for memory that have begun.", counts.freezes],
    ["requeues_total", "Waits that ended in a requeue.", counts.requeues],
    ["errors_total", "Failures to write a cgroup or the journal, or to reach a scheduler.", counts.errors],
  ];
  // A restart can find two cgroups with one id, and two such series would fail the whole scrape.
  const distinct = [...new Map(jobs.map((job) => [job.id, job])).values()].filter(
    ({ id }) => visibleIds?.has(id) ?? true,
  );
  const each = (name: string, help: string, value: (job: Job) => number): string =>
    ownFamily(
      `jobgauge_job_${name}`,
      help,
      distinct.map((job) => [labels({ jobid: job.id }), value(job)]),
    );
  return [
    ...whole.map(([name, help, value]) => ownFamily(`jobgauge_guard_${name}`, help, [["", value]])),
    each("memory_lent_bytes", "What the guard is lending it.", (job) => job.lentBytes),
    each("frozen", "1 while the guard has it frozen.", (job) => Number(job.isFrozen)),
  ].join("");
}
