// Picks out the files and folders that a script names, in the order of its lines and with its variables filled in.
//
//   source "$(dirname "$0")/settings"
//   TOOLS=${TOOLS:-~/tools}; PATH=$TOOLS/bin:$PATH
//   cd run && python3 $TOOLS/align.py | srun -n 1 summarize
import { basename } from "node:path";
import { KiB } from "../../base/units.js";
import { actingLinesOf } from "./script-sizing.js";

/** A program is what a command may run. Only its file can show whether that is a script. */
export type Named = [kind: "script" | "program" | "workDir" | "pathDir", name: string];

const SCRIPT_NAME = /^\.\/|\.(sh|bash|env|py|pl|rb|jl|[Rr])$/;
const TAKES_SCRIPT = /^(\.|source|sh|bash)$/;
const TAKES_FOLDER = /^(cd|pushd)$/;
const BEFORE_PROGRAM = /^(\w+=.*|if|then|elif|else|while|until|do|!|\{)$/;
/** Any later word of these commands can be the program that they start. */
const LAUNCHER =
  /^(srun|aprun|mpirun|mpiexec|exec|time|timeout|env|nice|nohup|stdbuf|taskset|numactl|xargs|parallel|jobgauge)$/;
const MOST_NAME_LENGTH = KiB;

/** A folder that an unknown variable gives is left out of a name. */
function expanded(word: string, variables: NodeJS.ProcessEnv): string {
  if (!/[$~]/.test(word)) return word.slice(0, MOST_NAME_LENGTH);
  const filled = (name: string, fallback = "."): string => variables[name]?.slice(0, MOST_NAME_LENGTH) || fallback;
  return word
    .slice(0, MOST_NAME_LENGTH)
    .replaceAll(/(?<=^|:-)~\//g, "$HOME/")
    .replaceAll(/\$(?:(\w+)|\{(\w+)\})/g, (_, bare?: string, braced = "") => filled(bare ?? braced))
    .replaceAll(/\$\{(\w+):?-([^{}]*)\}/g, (_, name: string, fallback: string) => filled(name, fallback))
    .slice(0, MOST_NAME_LENGTH);
}

/** A folder that a command gives is left out of a name. */
function commandsIn(script: string): string[][] {
  return actingLinesOf(script)
    .replaceAll(/["']|\\\n/g, "")
    .replaceAll(/\$\([^()\n]*\)\//g, "./")
    .split(/[\n;|&()`]+/)
    .map((command) => command.match(/[^\s<>,]+/g) ?? []);
}

/** It stores in `variables` what the script sets, for the script's later lines and for other scripts. */
export function* namedIn(script: string, variables: NodeJS.ProcessEnv): Generator<Named> {
  let before = "";
  for (const words of commandsIn(script)) {
    const first = words.findIndex((word) => !BEFORE_PROGRAM.test(word));
    const last = LAUNCHER.test(basename(words[first] ?? "")) ? Infinity : first;
    for (const [index, word] of words.entries()) {
      const variable = /^(\w+)=/.exec(word)?.[1];
      const value = word.slice(word.lastIndexOf("=") + 1);
      if (SCRIPT_NAME.test(value) || TAKES_SCRIPT.test(before)) yield ["script", expanded(value, variables)];
      else if (TAKES_FOLDER.test(before)) yield ["workDir", expanded(value, variables)];
      else if (!variable && index >= first && index <= last) yield ["program", expanded(value, variables)];

      if (variable === "PATH") {
        for (const dir of value.split(":")) if (!dir.includes("PATH")) yield ["pathDir", expanded(dir, variables)];
      } else if (variable) {
        // What is left of "$(command)" ends in its first sign.
        variables[variable] = value.endsWith("$") ? undefined : expanded(value, variables);
      }
      before = word;
    }
  }
}
