// squeue --noheader --Format=JobID,ArrayJobID,ArrayTaskID,HetJobID,NumNodes,Requeue,BatchFlag,State
//
//   42    42    N/A   N/A   1   1   1   RUNNING
//   44    43    0     N/A   2   0   1   SUSPENDED
//
// None of these fields holds text that a user chose.
import { JobgaugeError } from "../../base/errors.js";
import { abbreviated } from "../../base/printable.js";
import { runProgram } from "../../base/program.js";

const FORMAT = "--Format=JobID,ArrayJobID,ArrayTaskID,HetJobID,NumNodes,Requeue,BatchFlag,State";
const ROW = /^(\d+) (\d+) (\S+) (\S+) (\S+) ([01]) (\d+) ([A-Z_]+)$/;
const TIMEOUT_MS = 20_000;

export interface SlurmJob {
  /**
   * The name to give `scontrol`. An element is named ARRAY_INDEX, because the bare number of the last element means the
   * whole array.
   */
  name: string;
  state: string;
  /** Whether the job has several nodes, or is part of a heterogeneous job. */
  spansNodes: boolean;
  rerunnable: boolean;
}

/** Finds one job in squeue's output. `id` is the one in the job's cgroup: its own number, or a SLUID. */
export function parseSqueue(text: string, id: string): SlurmJob {
  const rows = text.split("\n").flatMap((line) => {
    const row = ROW.exec(line.trim().replace(/\s+/g, " "));
    return row ? [row.slice(1)] : [];
  });
  const row = /^\d/.test(id) || rows.length > 1 ? rows.find(([number]) => number === id) : rows[0];
  if (!row) {
    throw new JobgaugeError(
      "REPLY_INVALID",
      `expected squeue to list job ${id}, but got "${abbreviated(text.trim(), 100)}"`,
    );
  }
  const [number = "", array, element = "", heterogeneous, nodes, requeue, batch, state = ""] = row;
  return {
    name: /^\d+$/.test(element) ? `${array}_${element}` : number,
    state,
    spansNodes: nodes !== "1" || heterogeneous !== "N/A",
    rerunnable: requeue === "1" && batch !== "0",
  };
}

export async function showSlurmJob(squeue: string, id: string): Promise<SlurmJob> {
  const words = ["--noheader", "--all", "--states=all", FORMAT, `--jobs=${id}`];
  return parseSqueue(await runProgram(squeue, words, { timeoutMs: TIMEOUT_MS }), id);
}

export async function requeueSlurmJob(scontrol: string, { name }: SlurmJob): Promise<void> {
  await runProgram(scontrol, ["requeue", name], { timeoutMs: TIMEOUT_MS });
}
