// What a job's scripts work out from its request. They are searched for patterns, and not parsed.
//
//   java -Xmx$((SLURM_MEM_PER_NODE - 2048))m Main
//   THREADS=${SLURM_CPUS_PER_TASK:-1}; make -j $((THREADS - 1))
//   timeout $((SLURM_JOB_END_TIME - $(date +%s) - 600)) ./solver
import { linesOf } from "../../base/files/input.js";
import type { ScriptFacts } from "./scheduler.js";

const MEMORY = /\b(SLURM_MEM_PER_(NODE|CPU|GPU)|(?<=[/"'])memory\.(max|high|limit_in_bytes))\b/;
const TIME = /\b(SLURM_JOB_END_TIME|PBS_WALLTIME|squeue(?=.{0,200}(%\.?\d*[Lle]|Time(Left|Limit)|EndTime)\b))\b/;
const CPU_COUNTS = ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NCPUS", "PBS_NP", "PBS_NUM_PPN", "nproc"];
/** A name, any default and closing brackets, an operator and a number. A sign with a space only before it begins an option. */
const REDUCTION = /\b(\w+)(?::-\d+|["'], ?["']?\d+)?["'\])}]{0,8}( ?)(-|\/\/?)\2(\d{1,3})\b/g;

/** Gives the lines that can act on the job: no comments, and none that only writes to its log or unsets a variable. */
export function actingLinesOf(text: string): string {
  const isIdle = (line: string): boolean => /^\s*(cat|echo|printf?|unset)\W/.test(line) && !/[|;]|&&|>(?!&)/.test(line);
  const lines = Array.from(linesOf(text), (line) => line.replace(/(^|\s)#.*/, ""));
  return lines.filter((line) => !isIdle(line)).join("\n");
}

/** Gives the most that the scripts take from the number of CPUs, and the most that they divide it by. */
function reductionsOfCpusIn(text: string): ScriptFacts {
  const counts = new Set(CPU_COUNTS);
  for (const [, name = "", value = ""] of text.matchAll(/\b(\w+) ?(?:=|<-)([^;\n]*)/g)) {
    if (value.match(/\w+/g)?.some((word) => counts.has(word))) counts.add(name);
  }
  let [spareCpus, cpuDivisor] = [0, 0];
  for (const [, name = "", , operator, number] of text.matchAll(REDUCTION)) {
    if (!counts.has(name)) continue;
    if (operator === "-") spareCpus = Math.max(spareCpus, Number(number));
    else cpuDivisor = Math.max(cpuDivisor, Number(number));
  }
  return { ...(spareCpus && { spareCpus }), ...(cpuDivisor && { cpuDivisor }) };
}

export function sizingIn(scripts: string[]): ScriptFacts {
  const text = scripts.map(actingLinesOf).join("\n");
  const [memoryVariable, timeVariable] = [MEMORY, TIME].map((pattern) => pattern.exec(text)?.[0]);
  return {
    ...(memoryVariable && { memoryVariable }),
    ...(timeVariable && { timeVariable }),
    ...(/\btrap\s/.test(text) && { catchesSignals: true }),
    ...reductionsOfCpusIn(text),
  };
}
