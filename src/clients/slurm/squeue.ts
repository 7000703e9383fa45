// What squeue says of jobs and their steps. Here each field ends with a bar:
//
//   44|43|0|N/A|N/A|1000|RUNNING|0|1|1|1|2|cpu=2,mem=2G,node=1|1G|1-12:00:00|3:07|1769851800|1769981400|main|node1|lab|align|(null)|N/A|
//
// A job's name and comment are its owner's text, and can look like another job's row. So the real mark is random. It is
// passed in the environment, which unlike the arguments no other user can read. For steps squeue takes it only as an
// argument, and all that a forged row could change there is a step's name.
import { randomUUID } from "node:crypto";
import { JobgaugeError } from "../../base/errors.js";
import { abbreviated } from "../../base/printable.js";
import { programFailure, tryProgram } from "../../base/program.js";
import { parseBytes } from "../../base/units.js";
import type { JobState } from "../../core/sampling/summary.js";
import { NO_LIMIT_SECONDS, secondsIn } from "../../core/schedulers/slurm-timing.js";

export const SLURM_TIMEOUT_MS = 20_000;
/** For a list of ids squeue fetches the whole queue, and for one id only that job. So a few are asked for one by one. */
const MOST_SINGLE_CALLS = 3;

const FIELDS = [
  ...(["JobID", "ArrayJobID", "ArrayTaskID", "HetJobID", "HetJobOffset", "UserID", "State", "RestartCnt"] as const),
  ...(["Requeue", "BatchFlag", "NumNodes", "NumCPUs", "tres-alloc", "MinMemory", "TimeLimit", "TimeUsed"] as const),
  ...(["StartTime", "EndTime", "Partition", "NodeList", "Account", "Name", "Comment", "mem-per-tres"] as const),
];
type Field = (typeof FIELDS)[number] | "SLUID";

const ENDINGS = new Map<string, JobState>([
  ["COMPLETED", "completed"],
  ["FAILED", "failed"],
  ["CANCELLED", "cancelled"],
  ["TIMEOUT", "timed-out"],
  ["DEADLINE", "timed-out"],
  ["OUT_OF_MEMORY", "out-of-memory"],
  ["PREEMPTED", "preempted"],
  ["NODE_FAIL", "node-failed"],
  ["BOOT_FAIL", "node-failed"],
  ...["PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "SPECIAL_EXIT"].map((name) => [name, "requeued"] as const),
]);

export interface SlurmJob {
  id: string;
  /** An element is listed as ARRAY_INDEX. Give this to `scontrol`, to which the last one's number means the whole array. */
  listedId: string;
  arrayId: string | null;
  arrayIndex: number | null;
  heterogeneous: { id: string; offset: number } | undefined;
  uid: number | null;
  name: string | null;
  account: string | null;
  comment: string | null;
  /** Slurm's own word, such as RUNNING. */
  state: string;
  /** How the job's last run ended. It is null while the job is on its nodes, or is still leaving them. */
  ending: JobState | null;
  restarts: number;
  rerunnable: boolean;
  partition: string;
  nodeList: string;
  nodeCount: number;
  /** The CPUs and the memory of all its nodes together. */
  cpus: number | null;
  memoryBytes: number | null;
  /** The memory that it asked for on each node, or for each CPU. */
  leastMemoryBytes: number | null;
  isMemoryPerGpu: boolean;
  timeLimitSeconds: number | null;
  /** This is 0 until the job has ended. */
  suspendedSeconds: number;
}

function numberIn(text: string): number | null {
  return /^\d{1,15}$/.test(text) ? Number(text) : null;
}

function bytesIn(text: string | undefined): number | null {
  const [, amount, unit] = /^(\d{1,9}(?:\.\d+)?)([KMGT]?)$/.exec(text ?? "") ?? [];
  return amount === undefined ? null : parseBytes(`${amount}${unit || "M"}`) || null;
}

/** A word such as UNLIMITED, or a time that has been cut short, gives null. */
function clockIn(text: string): number | null {
  return /^((\d+-)?\d+:)?\d+:\d+$/.test(text) ? secondsIn(text) : null;
}

function jobOf(field: (name: Field) => string): SlurmJob {
  const textOf = (name: Field): string | null => (["", "(null)"].includes(field(name)) ? null : field(name));
  const [id, state] = [field("JobID"), field("State")];
  const arrayIndex = numberIn(field("ArrayTaskID"));
  const offset = numberIn(field("HetJobOffset"));
  const limitSeconds = clockIn(field("TimeLimit")) ?? 0;
  const ending = ENDINGS.get(state) ?? null;
  const idleSeconds = Number(field("EndTime")) - Number(field("StartTime")) - (clockIn(field("TimeUsed")) ?? Infinity);
  return {
    id,
    listedId: arrayIndex === null ? id : `${field("ArrayJobID")}_${arrayIndex}`,
    arrayId: arrayIndex === null ? null : field("ArrayJobID"),
    arrayIndex,
    heterogeneous: numberIn(field("HetJobID")) && offset !== null ? { id: field("HetJobID"), offset } : undefined,
    uid: numberIn(field("UserID")),
    name: textOf("Name"),
    account: textOf("Account"),
    comment: textOf("Comment"),
    state,
    ending,
    restarts: numberIn(field("RestartCnt")) ?? 0,
    rerunnable: field("Requeue") === "1" && field("BatchFlag") !== "0",
    partition: field("Partition"),
    nodeList: field("NodeList"),
    // Anything but a plain number is a range, or has been shortened.
    nodeCount: numberIn(/(?:^|,)node=(\d+)/.exec(field("tres-alloc"))?.[1] ?? field("NumNodes")) ?? Infinity,
    cpus: numberIn(field("NumCPUs")),
    memoryBytes: bytesIn(/(?:^|,)mem=([^,]+)/.exec(field("tres-alloc"))?.[1]),
    leastMemoryBytes: bytesIn(field("MinMemory")),
    // A site's default for each GPU can show beside what the job asked for.
    isMemoryPerGpu: field("mem-per-tres").includes("gpu") && bytesIn(field("MinMemory")) === null,
    timeLimitSeconds: limitSeconds > 0 && limitSeconds < NO_LIMIT_SECONDS ? limitSeconds : null,
    suspendedSeconds: ending !== null && ending !== "requeued" && idleSeconds > 1 ? idleSeconds : 0,
  };
}

async function rowsOf<Name extends string>(squeue: string, fields: Name[], words: string[], signal: AbortSignal) {
  const mark = `|${randomUUID()}|`;
  // A site's defaults for squeue would change the format, or leave jobs out.
  const defaults = Object.keys(process.env).filter((name) => name.startsWith("SQUEUE_") || name === "SLURM_CLUSTERS");
  const format = fields.map((name) => `${name}:${mark}`).join();
  const env = {
    ...Object.fromEntries(defaults.map((name) => [name, undefined])),
    SQUEUE_FORMAT2: format,
    SLURM_TIME_FORMAT: "%s",
  };
  const args = ["--noheader", "--all", ...words, ...(words.includes("--steps") ? [`--Format=${format}`] : [])];
  const result = await tryProgram(squeue, args, { timeoutMs: SLURM_TIMEOUT_MS, env, signal });
  if (result.status !== 0 && !/Invalid job id/i.test(result.stderr)) throw programFailure(squeue, args, result);
  const values = result.stdout.split(mark);
  if (values.pop()?.trim() || values.length % fields.length !== 0) {
    const found = abbreviated(result.stdout.replaceAll(mark, "|").trim(), 100);
    throw new JobgaugeError(
      "REPLY_INVALID",
      `expected squeue to print ${fields.length} fields a row, but got "${found}"`,
    );
  }
  return Array.from({ length: values.length / fields.length }, (_, row) => (name: Name): string => {
    const value = values[row * fields.length + fields.indexOf(name)] ?? "";
    return name === fields[0] ? value.trim() : value;
  });
}

/** Gives the jobs that Slurm still knows, by the ids that were asked for. Each is a job's own number, or a SLUID. */
export async function listSlurmJobs(
  squeue: string,
  ids: string[],
  signal: AbortSignal,
): Promise<Map<string, SlurmJob>> {
  const jobs = new Map<string, SlurmJob>();
  for (const some of ids.length <= MOST_SINGLE_CALLS ? ids.map((id) => [id]) : [ids]) {
    // An older squeue has no such field.
    const hasSluids = some.some((id) => id.startsWith("s"));
    const fields: Field[] = hasSluids ? [...FIELDS, "SLUID"] : FIELDS;
    for (const row of await rowsOf(squeue, fields, ["--array", "--states=all", `--jobs=${some.join()}`], signal)) {
      const job = jobOf(row);
      jobs.set(job.id, job);
      if (hasSluids) jobs.set(row("SLUID"), job);
    }
  }
  return jobs;
}

/** Gives the running steps of some jobs, each as its id, such as 40_2.0, and its name. */
export async function listSlurmSteps(squeue: string, ids: string[], signal: AbortSignal): Promise<string[][]> {
  const rows = await rowsOf(squeue, ["StepID", "StepName"], ["--steps", `--jobs=${ids.join()}`], signal);
  return rows.map((row) => [row("StepID"), row("StepName")]);
}
