// Which GPUs a job has, from "scontrol --details show job":
//
//    JOB_GRES=gpu:a100:3
//      Nodes=node[1-2] CPU_IDs=0-3 Mem=4096 GRES=gpu:a100:1(IDX:2)
//      Nodes=node7 CPU_IDs=4 Mem=1024 GRES=gpu:a100:1(IDX:0),shard:0(0/4,0/4)
import { hostname } from "node:os";
import { runProgram } from "../../base/program.js";
import { SLURM_TIMEOUT_MS } from "./squeue.js";

const MOST_GPUS = 256;

function idsIn(gres: string): string[] {
  const ranges = [...gres.matchAll(/(?:^|,)gpu\b[^(,]*\(IDX:([\d,-]+)\)/g)].flatMap(([, list = ""]) => list.split(","));
  return ranges.flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: Math.min(last - first + 1, MOST_GPUS) }, (_, offset) => String(first + offset));
  });
}

/** A job's name or comment can imitate these lines. The heading is then there twice, and none is believed. */
export function parseSlurmGpus(text: string): { nodes: string; ids: string[] }[] {
  const [, details = "", ...imitations] = text.split(/^ +JOB_GRES=.*\n/m);
  const [lines = ""] = /^(?: +Nodes=.*\n)*/.exec(imitations.length > 0 ? "" : details) ?? [];
  return Array.from(lines.matchAll(/Nodes=(\S+) .*GRES=(\S*)/g), ([, nodes = "", gres = ""]) => ({
    nodes,
    ids: idsIn(gres),
  }));
}

/** Gives Slurm's numbers for the GPUs that a job has on this node. */
export async function showSlurmGpus(scontrol: string, listedId: string, signal: AbortSignal): Promise<string[]> {
  const show = (...words: string[]) => runProgram(scontrol, words, { timeoutMs: SLURM_TIMEOUT_MS, signal });
  const groups = parseSlurmGpus(await show("--all", "--details", "show", "job", listedId));
  if (new Set(groups.map(({ ids }) => ids.join())).size <= 1) return groups[0]?.ids ?? [];
  const names = [hostname(), hostname().replace(/\..*/, "")];
  for (const { nodes, ids } of groups) {
    const listed = /[[,]/.test(nodes) ? (await show("show", "hostnames", nodes)).split("\n") : [nodes];
    if (listed.some((name) => names.includes(name))) return ids;
  }
  return [];
}
