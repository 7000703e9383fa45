// The advice as a workflow engine's configuration. A label is written only if it is a plain name, and the comments
// have no text from the runs, so nothing in a file of runs can become code.
import { abbreviated } from "../base/printable.js";
import { countOf, formatBytes, MiB } from "../base/units.js";
import type { Advice } from "./advice.js";
import type { Group } from "./group.js";
import type { Curve } from "./trend.js";

export interface Advised {
  group: Group;
  advice: Advice;
}

type Warn = (problem: string) => void;

/** Snakemake's two processes in a job take about this much, where its hook has not measured them. */
const SNAKEMAKE_BYTES = 256 * MiB;

const mebibytes = (bytes: number): number => Math.ceil(bytes / MiB);

function usable(all: Advised[], name: RegExp, noun: string, warn: Warn): Advised[] {
  return all.filter(({ advice: { label, runs, cutShort } }) => {
    const problem = !name.test(label)
      ? `it is not the name of a ${noun}`
      : runs === cutShort && "no run of it finished";
    if (problem) warn(`left out "${abbreviated(label, 80)}": ${problem}`);
    return !problem;
  });
}

function remarkOn(
  { runs, request, firstTry, byInput, inputBytes, forInput }: Advice,
  addedBytes = 0,
  isConstant = true,
): string {
  const largestBytes = forInput?.bytes ?? inputBytes?.highest;
  const scope =
    largestBytes !== undefined && (isConstant || !byInput.memoryBytes)
      ? `, for inputs of up to ${formatBytes(largestBytes)}`
      : "";
  const retry = firstTry
    ? ` Most would do with ${mebibytes(firstTry.memoryBytes + addedBytes)} MiB, and a retry for the rest.`
    : "";
  return `From ${countOf(runs, "run")}${scope}.${request.guess ? " This is a guess." : ""}${retry}`;
}

/** Spells a curve in Python, in units of `unit`. */
function spellCurve({ base, factor, power, leastInputBytes }: Curve, unit: number): string {
  const size = `max(input.size, ${leastInputBytes})${power === 1 ? "" : ` ** ${power}`}`;
  return `int(${Math.ceil(base / unit) + 1} + ${(factor / unit).toExponential(6)} * ${size})`;
}

/** Snakemake 7 takes only numbers for a rule's resources. The lists here are the form that every version reads. */
export function snakemakeProfile(all: Advised[], warn: Warn): string {
  const rules = usable(all, /^[\p{L}\p{N}_][\p{L}\p{N}_.+-]*$/u, "rule", warn);
  const resources = rules.flatMap(({ group, advice }) => {
    const { label, request, byInput, forInput } = advice;
    const takesExpressions = [...group.engines].every((engine) => /^snakemake-([89]|\d\d)/.test(engine));
    const addedBytes = advice.engineBytes > 0 ? 0 : SNAKEMAKE_BYTES;
    const spell = (amount: number, curve: Curve | null, unit: number): string => {
      if (!takesExpressions) return String(Math.ceil(amount / unit));
      return `attempt * ${curve && !forInput ? spellCurve(curve, unit) : Math.ceil(amount / unit)}`;
    };
    return [
      `  # ${remarkOn(advice, addedBytes, !takesExpressions || forInput !== null)}`,
      `  - "${label}:mem_mb=${spell(request.memoryBytes + addedBytes, byInput.memoryBytes, MiB)}"`,
      // The Slurm executor prefers this to mem_mb unless it is 0, and with fewer threads it would be too little.
      `  - "${label}:mem_mb_per_cpu=0"`,
      ...(request.timeSeconds === null
        ? []
        : [`  - "${label}:runtime=${spell(request.timeSeconds, byInput.timeSeconds, 60)}"`]),
    ];
  });
  const threads = rules.map(({ advice }) => `  - "${advice.label}=${advice.request.cpus}"`);
  const body = rules.length > 0 ? ["set-resources:", ...resources, "set-threads:", ...threads] : ["{}"];
  return ["# A Snakemake profile, from jobgauge advise. Save it as config.yaml in a folder.", ...body, ""].join("\n");
}

/** A selector is a regular expression, in which none of the characters that are let through is special. */
export function nextflowConfig(all: Advised[], warn: Warn): string {
  const blocks = usable(all, /^[\p{L}\p{N}_][\p{L}\p{N}_:-]*$/u, "process", warn).flatMap(({ advice }) => [
    `    // ${remarkOn(advice)}`,
    `    withName: '${advice.label}' {`,
    `        cpus = ${advice.request.cpus}`,
    `        memory = { ${mebibytes(advice.request.memoryBytes)}.MB * task.attempt }`,
    ...(advice.request.timeSeconds === null
      ? []
      : [`        time = { ${Math.ceil(advice.request.timeSeconds / 60)}.m * task.attempt }`]),
    "    }",
  ]);
  return ["// From jobgauge advise. Give this file to nextflow with -c.", "process {", ...blocks, "}", ""].join("\n");
}
