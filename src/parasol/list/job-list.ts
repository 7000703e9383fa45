// A job list: a shell command on each line, which may have para's clauses in it.

import { JobgaugeError } from "../../base/errors.js";
import { linesOf, readText } from "../../base/files/input.js";
import { printable } from "../../base/printable.js";
import { countOf, formatBytes, MiB } from "../../base/units.js";
import { MOST_COMMAND_BYTES } from "../job.js";
import { type Clauses, parseClauses } from "./para-clauses.js";

const MOST_BYTES = 256 * MiB;
const MOST_JOBS = 1_000_000;

export interface ListEntry extends Clauses {
  line: number;
  /** The line as it was written. */
  command: string;
}

function objectionTo(command: string): string | null {
  if (Buffer.byteLength(command) > MOST_COMMAND_BYTES) {
    return `the command is over ${formatBytes(MOST_COMMAND_BYTES)}. Put it in a script.`;
  }
  if (/[\0\uFFFD]/.test(command)) return "expected text in UTF-8, but found other bytes";
  if (command.startsWith("\x1b[")) return "it begins with a terminal's colour code. Make the list with colour off.";
  if (/(?<!\\)(?:\\\\)*\\$/.test(command)) return "it ends in a backslash, but a command cannot go on to the next line";
  if (/[^\P{Zs} ]/u.test(command.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"/g, ""))) {
    return "it has a no-break or other special space, at which the shell would not split words. Retype or quote it.";
  }
  return null;
}

/** The path "-" is standard input. Throws INPUT_UNREADABLE or INPUT_INVALID. */
export function readJobList(path: string): ListEntry[] {
  const name = path === "-" ? "standard input" : path;
  const entries: ListEntry[] = [];
  let line = 0;
  for (const text of linesOf(readText(path === "-" ? 0 : path, MOST_BYTES, name))) {
    line++;
    const trimmed = text.trim();
    if (trimmed === "" || trimmed.startsWith("#")) continue;
    const problem = entries.length < MOST_JOBS ? objectionTo(trimmed) : `a list can have ${countOf(MOST_JOBS, "job")}`;
    const clauses = problem ?? parseClauses(trimmed);
    if (typeof clauses === "string") {
      throw new JobgaugeError("INPUT_INVALID", printable(`${name}: line ${line}: ${clauses}`));
    }
    entries.push({ line, command: trimmed, ...clauses });
  }
  if (entries.length > 0) return entries;
  throw new JobgaugeError("INPUT_INVALID", printable(`${name} has no jobs: expected a command on at least one line`));
}
