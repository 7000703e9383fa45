// The patterns in an output's name. They are those of sbatch, and %h.
// native/tools/launcher/earlier_reports.cpp fills in the same ones when Node cannot start.
import { hostname } from "node:os";
import { userName } from "../../base/users.js";
import { fromEnvironment } from "../schedulers/jobs.js";
import { mpiRankIn } from "../schedulers/scheduler.js";

/** This is what sbatch gives for %a outside an array. */
const NO_ARRAY_INDEX = "4294967294";
const WIDEST_PADDING = 10;

function valueOf(letter: string, env: NodeJS.ProcessEnv): string | undefined {
  const job = fromEnvironment(env, "id") ?? "none";
  const step = fromEnvironment(env, "step") ?? "none";
  const index = fromEnvironment(env, "arrayIndex") ?? NO_ARRAY_INDEX;
  const host = hostname().replace(/\..*/, "");
  if (letter === "u") return env.SLURM_JOB_USER || env.USER || userName(process.getuid?.() ?? 0) || "none";
  return {
    "%": "%",
    // PBS spells an array as 123[].server.
    A: (fromEnvironment(env, "arrayId") ?? job).replace(/\[.*/, ""),
    a: index,
    b: index.slice(-1),
    h: host,
    J: /^\d/.test(step) ? `${job}.${step}` : job,
    j: job,
    N: host,
    n: fromEnvironment(env, "nodeIndex") ?? "0",
    s: step,
    t: mpiRankIn(env) ?? fromEnvironment(env, "task") ?? "0",
    x: fromEnvironment(env, "name") ?? "none",
  }[letter];
}

/** Fills in the patterns, so that the tasks of a step or the elements of an array can share a command line. */
export function expandName(pattern: string, env: NodeJS.ProcessEnv): string {
  return pattern.replace(/%(\d*)([a-zA-Z%])/g, (whole, digits: string, letter: string) => {
    const value = valueOf(letter, env);
    if (value === undefined) return whole;
    const width = "hNux".includes(letter) ? 0 : Math.min(Number(digits), WIDEST_PADDING);
    // Whatever a job is called, its name must not lead to another folder or to standard output.
    return value.replace(/^\d+/, (number) => number.padStart(width, "0")).replace(/\/|^(-|\.\.?)$/g, "_");
  });
}
