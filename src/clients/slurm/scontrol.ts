// What jobgauge asks and tells scontrol. With --oneliner, it shows a thing like this:
//
//   StepId=40_2.0 UserId=1000 ... Name=bwa mem Network=(null) ...
//   PartitionName=main ... MaxMemPerNode=UNLIMITED ...
//   NodeName=node1 ... RealMemory=3000 ... MemSpecLimit=500 ...
import { runProgram, tryProgram } from "../../base/program.js";
import { MiB } from "../../base/units.js";
import type { OwnScript } from "../../core/schedulers/scheduler.js";
import { MOST_SCRIPT_BYTES } from "../../core/schedulers/script-files.js";
import { hasScript, timingIn } from "../../core/schedulers/slurm-timing.js";
import { SLURM_TIMEOUT_MS, type SlurmJob } from "./squeue.js";

function run(scontrol: string, words: string[], signal?: AbortSignal): Promise<string> {
  return runProgram(scontrol, words, { timeoutMs: SLURM_TIMEOUT_MS, ...(signal && { signal }) });
}

function show(scontrol: string, what: string, name: string, signal?: AbortSignal): Promise<string> {
  return run(scontrol, ["--all", "--oneliner", "show", what, name], signal);
}

/** Gives what `listSlurmSteps` does for one job, without fetching the steps of the whole cluster. */
export async function showSlurmSteps(scontrol: string, listedId: string, signal: AbortSignal): Promise<string[][]> {
  const text = await show(scontrol, "step", listedId, signal);
  return Array.from(text.matchAll(/^StepId=(\S+) .*? Name=(.*) Network=/gm), ([, id = "", name = ""]) => [id, name]);
}

/** Slurm shows a script only to its owner and its operators. */
export async function showSlurmScript(scontrol: string, listedId: string, signal: AbortSignal): Promise<OwnScript> {
  const listing = await run(scontrol, ["--all", "show", "job", listedId], signal);
  const words = ["write", "batch_script", listedId, "-"];
  const written = hasScript(listing) && (await tryProgram(scontrol, words, { timeoutMs: SLURM_TIMEOUT_MS, signal }));
  const text = written ? written.stdout.slice(0, MOST_SCRIPT_BYTES) : "";
  return { text, facts: timingIn(text, listing), workDir: /^ +WorkDir=(\/.*)/m.exec(listing)?.[1] ?? null };
}

/** The most memory that a job could ask for and still run where it does now. It is 0 if its request cannot be raised. */
export async function mostMemoryFor(scontrol: string, job: SlurmJob): Promise<number> {
  // Slurm works out the memory of such a job from its GPUs.
  if ((await show(scontrol, "job", job.listedId)).includes(" MemPerTres=")) return 0;
  const text = (await show(scontrol, "node", job.nodeList)) + (await show(scontrol, "partition", job.partition));
  const valueOf = (name: string): number => Number(new RegExp(` ${name}=(\\d+)`).exec(text)?.[1] ?? 0);
  const bounds = [valueOf("MaxMemPerNode"), valueOf("MaxMemPerCPU") * (job.cpus ?? 1)].filter(Boolean);
  return Math.min(valueOf("RealMemory") - valueOf("MemSpecLimit"), ...bounds) * MiB;
}

export async function requeueSlurmJob(scontrol: string, { listedId }: SlurmJob): Promise<void> {
  await run(scontrol, ["requeue", listedId]);
}

/** Sets the memory of a pending job on one node. One that asked by the CPU goes on doing so, as its steps expect. */
export async function setSlurmMemory(scontrol: string, { listedId, cpus }: SlurmJob, bytes: number): Promise<void> {
  const isPerCpu = (await show(scontrol, "job", listedId)).includes(" MinMemoryCPU=");
  const mebibytes = Math.floor(bytes / MiB / (isPerCpu ? (cpus ?? 1) : 1));
  await run(scontrol, ["update", `JobId=${listedId}`, `MinMemory${isPerCpu ? "CPU" : "Node"}=${mebibytes}`]);
}

/** Adds jobgauge's remark to the owner's own comment, in place of any earlier one. With null, it only takes that away. */
export async function remarkOnSlurmJob(scontrol: string, job: SlurmJob, remark: string | null): Promise<void> {
  const own = job.comment?.replace(/(^|; )jobgauge: .*$/s, "");
  const comment = [own, remark && `jobgauge: ${remark}`].filter(Boolean).join("; ");
  await run(scontrol, ["update", `JobId=${job.listedId}`, `Comment=${comment}`]);
}
