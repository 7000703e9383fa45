// What a Slurm job asked for of its time, and no variable tells. Its script can say:
//
//   #SBATCH --signal=B:USR1@300 --time-min=1-12
//   trap checkpoint USR1
//
// The listing of "scontrol show job" has the options of sbatch's command line too. Only a recent Slurm gives the last line.
// From 21.08 sacct has that line, at a site that keeps accounts.
//
//      RunTime=00:00:01 TimeLimit=2-00:00:00 TimeMin=1-12:00:00
//      SubmitLine=sbatch --signal=B:USR1@600 job.sh
import { DAY_MS } from "../../base/units.js";
import type { JobEnvironment, ScriptFacts } from "./scheduler.js";
import { actingLinesOf } from "./script-sizing.js";

/** A job with no time limit is given one of a year. */
export const NO_LIMIT_SECONDS = (365 * DAY_MS) / 1000;

/** These ask sacct for the jobs that follow, without their steps. */
export const SACCT_WORDS = ["--allocations", "--noheader", "--parsable2"];

/** sbatch takes any beginning of an option's name that no other option has. */
const SIGNAL = /--si(?:g|gn|gna|gnal)?[= \t]+["']?([^\s"']+)/g;
const TIME_MIN = /--time-(?:m|mi|min)?[= \t]+["']?([^\s"']+)/g;
/** A script gives way to a program, which then gets its signals. */
const EXEC = /(^|[;&|]|\bthen|\belse)[ \t]*exec[ \t]+[^\d<>&{\s]/m;

function valuesOf(option: RegExp, text: string): string[] {
  return Array.from(text.matchAll(option), ([, value = ""]) => value);
}

/** The longest lead counts, since the arguments of a job's script cannot be told from sbatch's own. */
function longestLead(signals: (string | undefined)[], knownSeconds = 0): ScriptFacts {
  const leadOf = (signal?: string): number => (signal ? Number(/@(\d{1,5})/.exec(signal)?.[1] ?? 60) : 0);
  const signalSeconds = signals.reduce((most, signal) => Math.max(most, leadOf(signal)), knownSeconds);
  return signalSeconds > 0 ? { signalSeconds } : {};
}

/** Gives what the line that submitted a job adds to `known`. The line is empty until Slurm has stored it. */
export function ofSubmitLine(line: string, known: ScriptFacts): ScriptFacts {
  return line.trim() ? { ...longestLead(valuesOf(SIGNAL, line), known.signalSeconds), isSubmitLineRead: true } : {};
}

/** Gives what the variables that stand for --signal add to `known`. */
export function ofSignalVariables(env: NodeJS.ProcessEnv, known: ScriptFacts): ScriptFacts {
  return longestLead([env.SBATCH_SIGNAL, env.SALLOC_SIGNAL, env.SLURM_SIGNAL], known.signalSeconds);
}

/** Slurm reads 90 and 90:00 as minutes, and 1-12 and 1-12:30 as days and hours. A word such as UNLIMITED gives NaN. */
export function secondsIn(time: string): number {
  const [clock = "", days] = time.split("-").toReversed();
  const parts = clock.split(":").map(Number);
  const [hours = 0, minutes = 0, seconds = 0] = days === undefined && parts.length < 3 ? [0, ...parts] : parts;
  return ((Number(days ?? 0) * 24 + hours) * 60 + minutes) * 60 + seconds;
}

function timesIn(listing: string): string[] {
  return /^ +RunTime=(\S+) TimeLimit=(\S+) TimeMin=(\S+)/m.exec(listing)?.slice(1) ?? [];
}

export function timingIn(script: string, listing: string): ScriptFacts {
  const options = (script.match(/^#SBATCH[^#\n]*/gm) ?? []).join("\n");
  const inScript = longestLead(valuesOf(SIGNAL, options));
  const [, , leastTime = valuesOf(TIME_MIN, options).at(-1) ?? ""] = timesIn(listing);
  const leastTimeSeconds = secondsIn(leastTime);
  return {
    ...inScript,
    // The text of --wrap can have many lines.
    ...ofSubmitLine(/^ +SubmitLine=(.*)/ms.exec(listing)?.[1] ?? "", inScript),
    ...(EXEC.test(actingLinesOf(script)) && { catchesSignals: true }),
    ...(leastTimeSeconds < NO_LIMIT_SECONDS && leastTimeSeconds > 0 && { leastTimeSeconds }),
  };
}

/** Before 23.02 no variable has the time limit. */
export function timeLimitIn(listing: string): JobEnvironment {
  const [usedSeconds = 0, limitSeconds = Infinity] = timesIn(listing).map(secondsIn);
  if (!(limitSeconds < NO_LIMIT_SECONDS)) return {};
  return { timeLimitSeconds: String(limitSeconds), endTime: String(Date.now() / 1000 - usedSeconds + limitSeconds) };
}

export function hasScript(listing: string): boolean {
  return / BatchFlag=[1-9]/.test(listing);
}
