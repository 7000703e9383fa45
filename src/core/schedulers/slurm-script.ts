// What a Slurm job asked for of its time, and no variable tells. Its script can say:
//
//   #SBATCH --signal=B:USR1@300 --time-min=1-12
//   trap checkpoint USR1
//
// The listing of "scontrol show job" has the options of sbatch's command line too. Only a recent Slurm gives the last line.
//
//      RunTime=00:00:01 TimeLimit=2-00:00:00 TimeMin=1-12:00:00
//      SubmitLine=sbatch --signal=B:USR1@600 job.sh
import { readFileSync } from "node:fs";
import { DAY_MS } from "../../base/units.js";
import { type Ask, type JobEnvironment, mpiRankIn, type ScriptFacts } from "./scheduler.js";
import { scriptsFrom } from "./script-files.js";
import { actingLinesOf, sizingIn } from "./script-sizing.js";

/** A job with no time limit is given one of a year. */
export const NO_LIMIT_SECONDS = (365 * DAY_MS) / 1000;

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

/** The last of several counts, as it does for sbatch. */
function optionIn(text: string, lines: RegExp, name: string): string | undefined {
  const options = (text.match(lines) ?? []).join("\n");
  return [...options.matchAll(new RegExp(`--${name}[= \\t]+["']?([^\\s"']+)`, "g"))].at(-1)?.[1];
}

/** Slurm reads 90 and 90:00 as minutes, and 1-12 and 1-12:30 as days and hours. A word such as UNLIMITED gives NaN. */
function secondsIn(time: string): number {
  const [clock = "", days] = time.split("-").toReversed();
  const parts = clock.split(":").map(Number);
  const [hours = 0, minutes = 0, seconds = 0] = days === undefined && parts.length < 3 ? [0, ...parts] : parts;
  return ((Number(days ?? 0) * 24 + hours) * 60 + minutes) * 60 + seconds;
}

function timesIn(listing: string): string[] {
  return /^ +RunTime=(\S+) TimeLimit=(\S+) TimeMin=(\S+)/m.exec(listing)?.slice(1) ?? [];
}

/** `signal` is the value of SBATCH_SIGNAL, which counts for less than the command line and more than the script. */
export function timingIn(script: string, listing: string, signal?: string): ScriptFacts {
  const inScript = (name: string): string | undefined => optionIn(script, /^#SBATCH[^#\n]*/gm, name);
  const asked = optionIn(listing, /^ +SubmitLine=.*/gm, "signal") ?? signal ?? inScript("signal");
  const signalSeconds = asked ? Number(/@(\d{1,5})/.exec(asked)?.[1] ?? 60) : 0;
  const [, , leastTime = inScript("time-min") ?? ""] = timesIn(listing);
  const leastTimeSeconds = secondsIn(leastTime);
  return {
    ...(signalSeconds > 0 && { signalSeconds }),
    ...(/\btrap\s/.test(actingLinesOf(script)) && { catchesSignals: true }),
    ...(leastTimeSeconds < NO_LIMIT_SECONDS && leastTimeSeconds > 0 && { leastTimeSeconds }),
  };
}

/** Before 23.02 no variable has the time limit. */
function timeLimitIn(listing: string): JobEnvironment {
  const [usedSeconds = 0, limitSeconds = Infinity] = timesIn(listing).map(secondsIn);
  if (!(limitSeconds < NO_LIMIT_SECONDS)) return {};
  return { timeLimitSeconds: String(limitSeconds), endTime: String(Date.now() / 1000 - usedSeconds + limitSeconds) };
}

/** Only the job's own script asks, since its tasks can be thousands. They read just the scripts of their `command`. */
export function lookUpJob(env: NodeJS.ProcessEnv, ask?: Ask, command: string[] = []): JobEnvironment {
  const { SLURM_JOB_ID: id = "", SLURM_STEP_ID: step } = env;
  const scontrol = (...words: string[]): string => textOrNothing(() => ask?.("scontrol", words));
  const listing = id && !step && !mpiRankIn(env) ? scontrol("--all", "show", "job", listedIdIn(env)) : "";
  const spooled = textOrNothing(() => spooledScriptOf(env));
  const isReplaced = !spooled && hasReplacedScript(env);
  // Without a listing the controller is out of reach, and the command is not to wait for it twice.
  const script = isReplaced && listing ? scontrol("write", "batch_script", id, "-") : spooled;
  return {
    ...(!env.SLURM_JOB_END_TIME && timeLimitIn(listing)),
    ofScripts: {
      ...timingIn(script, listing, env.SBATCH_SIGNAL),
      ...(isReplaced && { catchesSignals: true }),
      ...sizingIn(scriptsFrom(script, command, env)),
    },
  };
}

/** To scontrol, the number of an array's last element means the whole array. */
function listedIdIn({
  SLURM_JOB_ID: id = "",
  SLURM_ARRAY_JOB_ID: array,
  SLURM_ARRAY_TASK_ID: index,
}: NodeJS.ProcessEnv): string {
  return array && index ? `${array}_${index}` : id;
}
