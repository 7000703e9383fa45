// Finds the scripts that a job runs, by the names in its own script and its command, and then in those scripts.
//
//   source "$(dirname "$0")/settings"
//   python3 $TOOLS/align.py
import { readFileSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, normalize } from "node:path";
import { KiB } from "../../base/units.js";
import { actingLinesOf } from "./script-sizing.js";

/** A larger file is data, and a later word of a command is unlikely to name a script. */
export const MOST_SCRIPT_BYTES = 256 * KiB;
const MOST_WORDS = 16;
/** The command waits for these, and each can be a question to a file server. */
const MOST_SCRIPTS = 32;
const MOST_PATHS = 256;

const SCRIPT_NAME = /^\.\/|\.(sh|bash|env|py|pl|rb|jl|[Rr])$/;
const TAKES_SCRIPT = new Set([".", "source", "sh", "bash"]);

/** Gives nothing for what is no small text file, or cannot be read. */
export function scriptAt(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    const text = stats?.isFile() && stats.size <= MOST_SCRIPT_BYTES ? readFileSync(path, "latin1") : "";
    return text.includes("\0") ? "" : text;
  } catch {
    return "";
  }
}

/** A folder that a command or an unknown variable gives is left out of a name. */
function namesIn(script: string, env: NodeJS.ProcessEnv): string[] {
  const words = actingLinesOf(script)
    .replaceAll(/["']/g, "")
    .replaceAll(/\$\([^()\n]*\)\//g, "./")
    .split(/[\s;|&()<>=,`]+/);
  return words
    .filter((word, index) => SCRIPT_NAME.test(word) || TAKES_SCRIPT.has(words[index - 1] ?? ""))
    .slice(0, MOST_PATHS)
    .map((word) => word.slice(0, KiB).replaceAll(/\$\{?(\w+)\}?/g, (_, name: string) => env[name] ?? "."));
}

/** A script can change its folder or work out another, so a name is tried in the likely places, with and without its own. */
function placesOf(name: string, dirs: string[], path = ""): string[] {
  // `resolve` would throw if the working folder had been removed.
  const near = [name, basename(name)].flatMap((part) => dirs.map((dir) => (isAbsolute(part) ? part : join(dir, part))));
  return name.includes("/") ? near : [...near, ...path.split(":").map((dir) => join(dir, name))];
}

/** Gives the job's `script`, its `command`, and the scripts that they lead to, the nearest first. */
export function scriptsFrom(script: string, command: string[], env: NodeJS.ProcessEnv): string[] {
  const scripts = [script, command.join("\n")].map((text) => ({ text, dir: "." }));
  const tried = new Map<string, string>();
  const isRead = (path: string): boolean => {
    if (!tried.has(path) && tried.size < MOST_PATHS && scripts.length < MOST_SCRIPTS) {
      const text = scriptAt(path);
      tried.set(path, text);
      if (text) scripts.push({ text, dir: dirname(path) });
    }
    return Boolean(tried.get(path));
  };
  const [program = "", ...words] = command.slice(0, MOST_WORDS);
  if (program) placesOf(program, ["."], env.PATH).some(isRead);
  for (const word of words) isRead(normalize(word));
  for (const { text, dir } of scripts) {
    for (const name of namesIn(text, env)) placesOf(name, [".", dir], env.PATH).some(isRead);
  }
  return scripts.map(({ text }) => text);
}
