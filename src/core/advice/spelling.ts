import type { Summary } from "../sampling/summary.js";
import { SCHEDULERS } from "../schedulers/index.js";
import { schedulerNamed } from "../schedulers/jobs.js";

/** Spells the suggested request as the job's scheduler takes it or, outside a job, as the common ones do. */
export function spellRequest({ request: { memoryBytes }, job, source, cpus }: Summary): string {
  if (memoryBytes === null) return "none";
  const own = schedulerNamed(job?.scheduler);
  const isPerCpu = cpus !== null && job?.asked?.isPerCpu === true;
  if (own) return own.spellRequest({ memoryBytes, cpus, isPerTask: source.scope === "task", isPerCpu });
  return SCHEDULERS.flatMap((each) =>
    each.spellMemory ? `${each.spellMemory(memoryBytes)} (${each.label})` : [],
  ).join(" or ");
}
