// Finds the scripts that a job runs, by the names in its own script and its command, and then in those scripts.
//
//   source "$(dirname "$0")/settings"
//   python3 $TOOLS/align.py
import { closeSync, constants, openSync, readSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, normalize } from "node:path";
import { KiB } from "../../base/units.js";
import { actingLinesOf } from "./script-sizing.js";

/** A larger file is data, and a later word of a command is unlikely to name a script. */
export const MOST_SCRIPT_BYTES = 256 * KiB;
const MOST_WORDS = 16;
/** The command waits for these, and each can be a question to a file server. */
const MOST_SCRIPTS = 32;
const MOST_PATHS = 512;
const MOST_FOLDERS = 5;

const SCRIPT_NAME = /^\.\/|\.(sh|bash|env|py|pl|rb|jl|[Rr])$/;
const TAKES_SCRIPT = new Set([".", "source", "sh", "bash"]);

/** By now the path may lead to a pipe or a device, which must neither hold this up nor be read without end. */
function headOf(path: string, bytes: number): string {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  try {
    const buffer = Buffer.allocUnsafe(bytes);
    return buffer.toString("latin1", 0, readSync(fd, buffer));
  } finally {
    closeSync(fd);
  }
}

/** Gives nothing for what is no small text file, or cannot be read. */
export function scriptAt(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    const text = stats?.isFile() && stats.size > 0 && stats.size <= MOST_SCRIPT_BYTES ? headOf(path, stats.size) : "";
    return text.includes("\0") ? "" : text;
  } catch {
    return "";
  }
}

/**
 * Gives the scripts that a script names, and the folders that it goes to. A folder that a command or an unknown variable
 * gives is left out of a name.
 */
function namesIn(script: string, env: NodeJS.ProcessEnv): { files: string[]; folders: string[] } {
  const words = actingLinesOf(script)
    .replaceAll(/["']/g, "")
    .replaceAll(/\$\([^()\n]*\)\//g, "./")
    .split(/[\s;|&()<>=,`]+/);
  const expanded = (word: string): string =>
    word
      .slice(0, KiB)
      .replace(/^~\//, "$HOME/")
      .replaceAll(/\$\{?(\w+)\}?/g, (_, name: string) => env[name] ?? ".");
  const picked = (isWanted: (word: string, before: string) => boolean): string[] =>
    words
      .filter((word, index) => isWanted(word, words[index - 1] ?? ""))
      .slice(0, MOST_PATHS)
      .map(expanded);
  return {
    files: picked((word, before) => SCRIPT_NAME.test(word) || TAKES_SCRIPT.has(before)),
    folders: picked((_, before) => before === "cd" || before === "pushd"),
  };
}

/** `resolve` would throw if the working folder had been removed. */
function inEach(dirs: string[], name: string): string[] {
  return isAbsolute(name) ? [normalize(name)] : dirs.map((dir) => join(dir, name));
}

/** A script can change its folder or work out another, so a name is tried in the likely places, with and without its own. */
function placesOf(name: string, dirs: string[], path = ""): string[] {
  const near = [name, basename(name)].flatMap((part) => inEach(dirs, part));
  return name.includes("/") ? near : [...near, ...path.split(":").map((dir) => join(dir, name))];
}

/** Gives the job's `script`, its `command`, and the scripts that they lead to from `workDirs`, the nearest first. */
export function scriptsFrom(script: string, command: string[], env: NodeJS.ProcessEnv, workDirs = ["."]): string[] {
  const scripts = [script, command.join("\n")].map((text) => ({ text, dir: workDirs[0] ?? "/" }));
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
  if (program) placesOf(program, workDirs, env.PATH).some(isRead);
  for (const word of words) inEach(workDirs, word).some(isRead);
  let dirs = workDirs;
  for (const { text, dir } of scripts) {
    const { files, folders } = namesIn(text, env);
    dirs = [...new Set([...dirs, ...folders.flatMap((folder) => inEach(workDirs, folder))])].slice(
      0,
      workDirs.length + MOST_FOLDERS,
    );
    for (const name of files) placesOf(name, [...dirs, dir], env.PATH).some(isRead);
  }
  return scripts.map(({ text }) => text);
}
