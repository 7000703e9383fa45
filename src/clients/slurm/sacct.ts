// The lines that submitted some jobs. With a bar between its fields, sacct prints:
//
//   41|40_2|sbatch --array=0-9 --signal=B:USR1@1800 job.sh
import { randomUUID } from "node:crypto";
import { dirname, join } from "node:path";
import { runProgram } from "../../base/program.js";
import { SACCT_WORDS } from "../../core/schedulers/slurm-timing.js";
import { SLURM_TIMEOUT_MS } from "./squeue.js";

/**
 * Gives each line by its job's number, and by the id of an array's element. sacct is beside `scontrol`. It fails at a site
 * that keeps no accounts, or keeps its nodes from them.
 */
export async function listSubmitLines(
  scontrol: string,
  listedIds: string[],
  signal: AbortSignal,
): Promise<Map<string, string>> {
  // A line is its owner's text, and can have any character.
  const mark = randomUUID();
  const format = ["--format=JobIDRaw,JobID,SubmitLine", `--delimiter=${mark}`];
  const words = [...SACCT_WORDS, ...format, `--jobs=${listedIds.join()}`];
  const options = { timeoutMs: SLURM_TIMEOUT_MS, signal };
  const text = await runProgram(join(dirname(scontrol), "sacct"), words, options);
  const rows = text.split(new RegExp(`\\n(?=\\d+${mark})`)).map((row) => row.split(mark));
  return new Map(
    rows.flatMap(([number = "", listedId = "", line = ""]) => [number, listedId].map((id) => [id, line.trim()])),
  );
}
