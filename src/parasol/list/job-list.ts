// A job list: a shell command on each line.

import { JobgaugeError } from "../../base/errors.js";
import { encodingOf, readWhole } from "../../base/files/input.js";
import { printable } from "../../base/printable.js";
import { countOf, formatBytes, MiB } from "../../base/units.js";
import { MOST_COMMAND_BYTES } from "../job.js";

const MOST_BYTES = 256 * MiB;
const MOST_JOBS = 1_000_000;

export interface ListEntry {
  line: number;
  command: string;
}

function objectionTo(command: string): string | null {
  if (Buffer.byteLength(command) > MOST_COMMAND_BYTES) {
    return `the command is over ${formatBytes(MOST_COMMAND_BYTES)}. Put it in a script.`;
  }
  if (/[\0\uFFFD]/.test(command)) return "expected text in UTF-8, but found other bytes";
  if (/(?<!\\)(?:\\\\)*\\$/.test(command)) return "it ends in a backslash, but a command cannot go on to the next line";
  if (/\{check (?:in|out) (?:exists|line)\+? /.test(command)) {
    return "{check ...} is for para, and the shell would take it for arguments. Put the file's name in its place.";
  }
  return null;
}

/** `name` is for messages. Throws INPUT_INVALID. */
export function parseJobList(bytes: Buffer, name: string): ListEntry[] {
  const encoding = encodingOf(bytes);
  const entries: ListEntry[] = [];
  let line = 0;
  for (const [text] of new TextDecoder(encoding).decode(bytes).matchAll(/[^\r\n]*(?:\r{0,2}\n|\r|$)/g)) {
    line++;
    const trimmed = text.trim();
    if (trimmed === "" || trimmed.startsWith("#")) continue;
    const problem = entries.length < MOST_JOBS ? objectionTo(trimmed) : `a list can have ${countOf(MOST_JOBS, "job")}`;
    if (problem !== null) throw new JobgaugeError("INPUT_INVALID", printable(`${name}: line ${line}: ${problem}`));
    entries.push({ line, command: trimmed });
  }
  return entries;
}

/** "-" is standard input. Throws INPUT_UNREADABLE or INPUT_INVALID. */
export async function readJobList(path: string): Promise<ListEntry[]> {
  const name = path === "-" ? "standard input" : path;
  return parseJobList(await readWhole(path === "-" ? 0 : path, name, MOST_BYTES), name);
}
