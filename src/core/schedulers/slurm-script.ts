// How a process of a Slurm job finds the job's script, and the line that submitted it.
import { readFileSync } from "node:fs";
import { type Ask, type JobEnvironment, mpiRankIn, type ScriptFacts } from "./scheduler.js";
import { scriptsFrom } from "./script-files.js";
import { sizingIn } from "./script-sizing.js";
import { hasScript, ofSignalVariables, ofSubmitLine, SACCT_WORDS, timeLimitIn, timingIn } from "./slurm-timing.js";

/** A step can have thousands of tasks, and only its first few ask Slurm. */
const MOST_ASKING_TASKS = 16;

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

/** To scontrol and sacct, the number of an array's last element means the whole array. */
function listedIdIn({
  SLURM_JOB_ID: id = "",
  SLURM_ARRAY_JOB_ID: array,
  SLURM_ARRAY_TASK_ID: index,
}: NodeJS.ProcessEnv): string {
  return array && index ? `${array}_${index}` : id;
}

function answerOf(env: NodeJS.ProcessEnv, ask: Ask | undefined, program: string, ...words: string[]): string {
  const mayAsk = env.SLURM_JOB_ID && Number(mpiRankIn(env) ?? env.SLURM_PROCID ?? 0) < MOST_ASKING_TASKS;
  return mayAsk ? textOrNothing(() => ask?.(program, words)) : "";
}

export function lookUpJob(env: NodeJS.ProcessEnv, ask?: Ask, command: string[] = []): JobEnvironment {
  const id = listedIdIn(env);
  const listing = answerOf(env, ask, "scontrol", "--all", "show", "job", id);
  const spooled = textOrNothing(() => spooledScriptOf(env));
  const asksForScript = !spooled && hasScript(listing);
  const script = asksForScript ? answerOf(env, ask, "scontrol", "write", "batch_script", id, "-") : spooled;
  const isReplaced = !spooled && hasReplacedScript(env);
  const timing = timingIn(script, listing);
  return {
    ...(!env.SLURM_JOB_END_TIME && timeLimitIn(listing)),
    ofScripts: {
      ...timing,
      ...ofSignalVariables(env, timing),
      ...(isReplaced && { catchesSignals: true }),
      ...(isReplaced && ask && !script && { areScriptsRead: false }),
      ...sizingIn(scriptsFrom(script, command, env)),
    },
  };
}

export function lookUpSubmitLine(env: NodeJS.ProcessEnv, ask: Ask, known: ScriptFacts): ScriptFacts {
  const words = [...SACCT_WORDS, "--format=SubmitLine", `--jobs=${listedIdIn(env)}`];
  return ofSubmitLine(answerOf(env, ask, "sacct", ...words), known);
}
