// The ways in which people name jobs.
//
//   1234           a job, or all of an array or a heterogeneous job
//   1234_7 1234+1  an element of a Slurm array, and a part of a heterogeneous job
//   1234.batch     a step of a Slurm job
//   1234[7] 1234[] an element of a PBS array, and all of it. The server's name may follow, or be left out.
import { meansJob } from "../../core/schedulers/jobs.js";
import type { Row } from "./rows.js";

const STEP = /^(.+)\.(batch|interactive|extern|\d+)$/;

export type Ids = Pick<
  Row,
  "id" | "scheduler" | "arrayId" | "arrayIndex" | "heterogeneousId" | "heterogeneousOffset" | "sluid"
>;

/** Gives a job's id as its scheduler lists it. */
export function spellId({ id, scheduler, arrayId, arrayIndex, heterogeneousId, heterogeneousOffset }: Ids): string {
  if (scheduler === "slurm" && arrayId !== null) return `${arrayId}_${arrayIndex}`;
  return heterogeneousId === null ? id : `${heterogeneousId}+${heterogeneousOffset}`;
}

/** Gives the step that `wanted` names in this job, such as "batch", or null if it names the whole job. */
export function stepIn(wanted: string, { scheduler }: Ids): string | null {
  return (scheduler === "slurm" && STEP.exec(wanted)?.[2]) || null;
}

export function isWanted(wanted: string, job: Ids): boolean {
  const name = stepIn(wanted, job) === null ? wanted : wanted.replace(STEP, "$1");
  // The agent adds "~2" to an id that is in use on its node.
  if (meansJob(name, job.id) || job.id.startsWith(`${name}~`)) return true;
  const pbsArray = /^(\d+)\[\d+\]/.exec(job.id)?.[1];
  if (pbsArray !== undefined) return name === pbsArray || meansJob(name, job.id.replace(/\[\d+\]/, "[]"));
  return [spellId(job), job.arrayId, job.heterogeneousId, job.sluid].includes(name);
}

/** Gives the start of an id. Whatever job it names has an id, an array, a heterogeneous job or a SLUID with that start. */
export function startOfId(id: string): string {
  return /^\d+|^[^.~]*/.exec(id)?.[0] ?? "";
}
