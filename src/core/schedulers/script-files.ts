// Finds the scripts that a job runs, by the names in its own script and its command, and then in those scripts.
import { closeSync, constants, openSync, readdirSync, readSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, normalize } from "node:path";
import { KiB } from "../../base/units.js";
import { namedIn } from "./script-names.js";

/** A larger file is data, and a later word of a command is unlikely to name a script. */
export const MOST_SCRIPT_BYTES = 256 * KiB;
const MOST_WORDS = 16;
/** The command waits for these, and each can be a question to a file server. */
const MOST_SCRIPTS = 32;
const MOST_PATHS = 512;
const MOST_WORK_DIRS = 8;
const MOST_PATH_DIRS = 100;

/** The system's own wrappers know nothing of a job, and many have a trap. */
const SYSTEM_DIR = /^\/(usr\/)?s?bin(\/|$)/;
const ANY_MODE = 0o777;
const EXECUTABLE = 0o111;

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

/** Gives nothing for what is no small text file, has no bit of `mode`, or cannot be read. */
export function scriptAt(path: string, mode = ANY_MODE): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || !(stats.mode & mode) || stats.size > MOST_SCRIPT_BYTES) return "";
    const text = stats.size > 0 ? headOf(path, stats.size) : "";
    return text.includes("\0") ? "" : text;
  } catch {
    return "";
  }
}

function namesIn(dir: string): string[] {
  try {
    return readdirSync(dir);
  } catch {
    return [];
  }
}

/** `resolve` would throw if the working folder had been removed. */
function inEach(dirs: string[], name: string): string[] {
  return isAbsolute(name) ? [normalize(name)] : dirs.map((dir) => join(dir, name));
}

function addUpTo(most: number, dirs: Set<string>, added: string[]): void {
  for (const dir of added) if (dirs.size < most) dirs.add(dir);
}

class Search {
  readonly scripts: { text: string; dir: string }[];
  readonly #variables: NodeJS.ProcessEnv;
  readonly #startDirs: string[];
  readonly #workDirs: Set<string>;
  readonly #pathDirs = new Set<string>();
  /** A script has many words that are no program, so each folder of the PATH is listed once. */
  readonly #listings = new Map<string, Set<string>>();
  readonly #isScript = new Map<string, boolean>();

  constructor(texts: string[], env: NodeJS.ProcessEnv, startDirs: string[]) {
    this.scripts = texts.map((text) => ({ text, dir: startDirs[0] ?? "/" }));
    this.#variables = Object.assign(Object.create(null), env);
    this.#startDirs = startDirs;
    this.#workDirs = new Set(startDirs);
    addUpTo(MOST_PATH_DIRS, this.#pathDirs, env.PATH?.split(":") ?? []);
  }

  readFirst(paths: string[], mode?: number): void {
    for (const path of paths) {
      if (!this.#isScript.has(path) && !this.#isFull) {
        const text = scriptAt(path, mode);
        this.#isScript.set(path, text !== "");
        if (text) this.scripts.push({ text, dir: dirname(path) });
      }
      if (this.#isScript.get(path)) return;
    }
  }

  /** A script can change its folder or work out another, so a name is tried in the likely places, with and without its own. */
  findScript(name: string, dir = "."): void {
    const near = [name, basename(name)].flatMap((part) => inEach([...this.#workDirs, dir], part));
    this.readFirst(name.includes("/") ? near : [...near, ...inEach([...this.#pathDirs], name)]);
  }

  /** Goes through the scripts, and through those that it finds on the way. */
  follow(takesPrograms: boolean): void {
    for (const { text, dir } of this.scripts) {
      const seen = new Set<string>();
      for (const [kind, name] of namedIn(text, this.#variables)) {
        if (this.#isFull) return;
        if (seen.has(kind + name)) continue;
        seen.add(kind + name);
        if (kind === "workDir") addUpTo(MOST_WORK_DIRS, this.#workDirs, inEach(this.#startDirs, name));
        else if (kind === "pathDir") addUpTo(MOST_PATH_DIRS, this.#pathDirs, inEach(this.#startDirs, name));
        else if (kind === "script") this.findScript(name, dir);
        else if (takesPrograms) this.#findProgram(name, dir);
      }
    }
  }

  get #isFull(): boolean {
    return this.#isScript.size >= MOST_PATHS || this.scripts.length >= MOST_SCRIPTS;
  }

  #findProgram(name: string, dir: string): void {
    const dirs = name.includes("/")
      ? [...this.#workDirs, dir]
      : [...this.#pathDirs].filter((each) => this.#lists(each, name));
    this.readFirst(
      inEach(dirs, name).filter((path) => !SYSTEM_DIR.test(path)),
      EXECUTABLE,
    );
  }

  #lists(dir: string, name: string): boolean {
    const names = this.#listings.get(dir) ?? new Set(SYSTEM_DIR.test(dir) ? [] : namesIn(dir));
    this.#listings.set(dir, names);
    return names.has(name);
  }
}

/** Gives the job's `script`, its `command`, and the scripts that they lead to from `workDirs`, the nearest first. */
export function scriptsFrom(script: string, command: string[], env: NodeJS.ProcessEnv, workDirs = ["."]): string[] {
  const search = new Search([script, command.join("\n")], env, workDirs);
  const [program = "", ...words] = command.slice(0, MOST_WORDS);
  if (program) search.findScript(program, workDirs[0]);
  for (const word of words) search.readFirst(inEach(workDirs, word));
  // What is surely a script comes first, as the search is bounded. The second round knows the variables that those set.
  search.follow(false);
  search.follow(true);
  return search.scripts.map(({ text }) => text);
}
