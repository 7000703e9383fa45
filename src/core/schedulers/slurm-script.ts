// What a Slurm job's scripts say of it, and no variable does.
//
//   #SBATCH --signal=B:USR1@300 --time-min=1-12
//   trap checkpoint USR1
//   java -Xmx$((SLURM_MEM_PER_NODE - 2048))m Main
//   THREADS=${SLURM_CPUS_PER_TASK:-1}; make -j $((THREADS - 1))
import { readFileSync, statSync } from "node:fs";
import { linesOf } from "../../base/files/input.js";
import { KiB } from "../../base/units.js";
import type { Ask, JobEnvironment } from "./scheduler.js";

/** A larger file is data, and a later word is unlikely to name a script. */
const MOST_SCRIPT_BYTES = 256 * KiB;
const MOST_WORDS = 16;

export function isSpooledScript(path: string): boolean {
  return path.endsWith("/slurm_script");
}

function textOrNothing(read: () => string | undefined): string {
  try {
    return read() ?? "";
  } catch {
    return "";
  }
}

/** Whether `exec` has put the launcher, which is this process's parent, in the place of the job's script. */
function hasReplacedScript(env: NodeJS.ProcessEnv): boolean {
  return env.ENVIRONMENT === "BATCH" && !env.SLURM_STEP_ID && Number(env.SLURM_TASK_PID) === process.ppid;
}

function spooledScriptOf(env: NodeJS.ProcessEnv): string | undefined {
  const words = readFileSync(`/proc/${Number(env.SLURM_TASK_PID)}/cmdline`, "utf8").split("\0");
  const path = words.find(isSpooledScript);
  return path && readFileSync(path, "latin1");
}

function scriptAt(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  const text = stats?.isFile() && stats.size <= MOST_SCRIPT_BYTES ? readFileSync(path, "latin1") : undefined;
  return text?.includes("\0") ? undefined : text;
}

/** The last of several counts, as it does for sbatch. */
function optionIn(script: string, name: string): string | undefined {
  const lines = script.match(/^#SBATCH[^#\n]*/gm) ?? [];
  return [...lines.join("\n").matchAll(new RegExp(`--${name}[= \\t]+["']?([^\\s"']+)`, "g"))].at(-1)?.[1];
}

/** Slurm reads 90 and 90:00 as minutes, and 1-12 and 1-12:30 as days and hours. */
function secondsIn(time: string): number {
  const [clock = "", days] = time.split("-").toReversed();
  const parts = clock.split(":").map(Number);
  const [hours = 0, minutes = 0, seconds = 0] = days === undefined && parts.length < 3 ? [0, ...parts] : parts;
  return ((Number(days ?? 0) * 24 + hours) * 60 + minutes) * 60 + seconds;
}

/** Gives the lines that can act on the job: no comments, and none that only writes to its log or unsets a variable. */
function actingLinesOf(text: string): string {
  const isIdle = (line: string): boolean => /^\s*(echo|printf?|unset)\W/.test(line) && !/[|;]|&&|>(?!&)/.test(line);
  const lines = Array.from(linesOf(text), (line) => line.replace(/(^|\s)#.*/, ""));
  return lines.filter((line) => !isIdle(line)).join("\n");
}

const CPU_COUNTS = ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "nproc"];
/** A name, any default and closing brackets, an operator and a number. A sign with a space only before it begins an option. */
const REDUCTION = /\b(\w+)(?::-\d+|["'], ?["']?\d+)?["'\])}]{0,8}( ?)(-|\/\/?)\2(\d{1,3})\b/g;

/** Gives the most that the scripts take from the number of CPUs, and the most that they divide it by. */
function reductionsOfCpusIn(text: string): JobEnvironment {
  const counts = new Set(CPU_COUNTS);
  for (const [, name = "", value = ""] of text.matchAll(/\b(\w+) ?(?:=|<-)([^;\n]*)/g)) {
    if (value.match(/\w+/g)?.some((word) => counts.has(word))) counts.add(name);
  }
  let [spare, divisor] = [0, 0];
  for (const [, name = "", , operator, number] of text.matchAll(REDUCTION)) {
    if (!counts.has(name)) continue;
    if (operator === "-") spare = Math.max(spare, Number(number));
    else divisor = Math.max(divisor, Number(number));
  }
  return { spareCpus: String(spare), cpuDivisor: String(divisor) };
}

/** The tasks of a step are too many to ask for the job's script, and read only those that their `command` names. */
export function readScripts(env: NodeJS.ProcessEnv, ask?: Ask, command: string[] = []): JobEnvironment {
  const spooled = textOrNothing(() => spooledScriptOf(env));
  const isReplaced = !spooled && hasReplacedScript(env);
  const script = isReplaced
    ? textOrNothing(() => ask?.("scontrol", ["write", "batch_script", String(env.SLURM_JOB_ID), "-"]))
    : spooled;
  const named = command.slice(0, MOST_WORDS).map((word) => textOrNothing(() => scriptAt(word)));
  const ofScript = actingLinesOf(script);
  const acting = `${ofScript}\n${actingLinesOf([...command, ...named].join("\n"))}`;
  const signal = env.SBATCH_SIGNAL ?? optionIn(script, "signal");
  const leastTime = optionIn(script, "time-min");
  return {
    signalSeconds: signal && (/@(\d+)/.exec(signal)?.[1] ?? "60"),
    catchesSignals: isReplaced || /\btrap\s/.test(ofScript) ? "1" : undefined,
    leastTimeSeconds: leastTime && String(secondsIn(leastTime)),
    memoryVariable: /\bSLURM_MEM_PER_(NODE|CPU|GPU)\b/.exec(acting)?.[0],
    ...reductionsOfCpusIn(acting),
  };
}
