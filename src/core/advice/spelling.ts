import { GiB, MiB } from "../../base/units.js";
import type { Summary } from "../sampling/summary.js";

function size(bytes: number, mebibytes: string, gibibytes: string): string {
  return bytes % GiB === 0 ? `${bytes / GiB}${gibibytes}` : `${Math.ceil(bytes / MiB)}${mebibytes}`;
}

/** The suggested request as the job's scheduler takes it. Outside a job, in both Slurm's and PBS's words. */
export function spellRequest({ request, job, source, cpus }: Summary): string {
  const bytes = request.memoryBytes;
  const slurm = `--mem=${size(bytes, "M", "G")}`;
  const pbs = `mem=${size(bytes, "mb", "gb")}`;
  switch (job?.scheduler) {
    case "slurm":
      // --mem is for a whole node, and Slurm has no option for one task.
      return source.scope === "task" ? `--mem-per-cpu=${size(bytes / (cpus ?? 1), "M", "G")}` : slurm;
    case "pbs":
      return `-l select=1${cpus === null ? "" : `:ncpus=${cpus}`}:${pbs}`;
    case "torque":
      return `-l ${pbs}`;
    default:
      return `${slurm} (Slurm) or -l ${pbs} (PBS)`;
  }
}
