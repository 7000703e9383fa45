// The clauses in braces that `para` allows in a line of a job list.
//
//   blat {check in line+ a.fa} {check out exists a.psl} {use cpu 2} {use ram 3g}
//
// A check stands for its file, and a use stands for nothing. Any white space may separate the words.
import { abbreviated } from "../../base/printable.js";
import { KiB, spellBytes } from "../../base/units.js";
import { FILE_TESTS, type FileCheck } from "../file-check.js";
import { LEAST_MEMORY_BYTES } from "../job.js";

export interface Clauses {
  /** The line as the shell gets it. */
  script: string;
  inputs: FileCheck[];
  outputs: FileCheck[];
  /** These take the place of --cpu and --ram. */
  size: { cpus?: number; memoryBytes?: number };
}

/** The shell's own `${user}` and `{check,test}.txt` are not clauses. */
const CLAUSE = /(?<!\$)\{(check|use)(?=\s|$)([^}]*)(\}?)/g;
/** With one of these in a name, the shell would give the command another file than the one that is checked. */
const SPECIAL_TO_SHELL = /^[~#]|[$`'"\\*?;|&<>(){]/;

/** Adds a check to `clauses`. Returns what was expected, if the words are not that. */
function addCheck(clauses: Clauses, [when, what, file, ...more]: string[]): string | null {
  const test = FILE_TESTS.find((each) => each === what);
  if ((when !== "in" && when !== "out") || test === undefined || file === undefined || more.length > 0) {
    return `{check in|out ${FILE_TESTS.join("|")} FILE}`;
  }
  if (SPECIAL_TO_SHELL.test(file)) return "the plain name of a file, with no quotes, variables or wildcards";
  (when === "in" ? clauses.inputs : clauses.outputs).push({ test, file });
  return null;
}

/** Adds a use to `clauses`. Returns what was expected, if the words are not that. */
function addUse({ size }: Clauses, words: string[]): string | null {
  const [, cpus] = /^cpu (\d{1,6}(?:\.\d*)?|\.\d+)$/.exec(words.join(" ")) ?? [];
  const [, count, unit = ""] = /^ram (\d{1,15})([kmgtKMGT]?)$/.exec(words.join(" ")) ?? [];
  if (cpus !== undefined) {
    // The hub rounds in this way.
    size.cpus = Math.max(1, Math.round(Number(cpus)));
    return null;
  }
  if (count === undefined) return "{use cpu N}, or {use ram SIZE} with a size such as 512m or 3g";
  size.memoryBytes = Number(count) * KiB ** ["", "k", "m", "g", "t"].indexOf(unit.toLowerCase());
  return size.memoryBytes < LEAST_MEMORY_BYTES ? `a size of at least ${spellBytes(LEAST_MEMORY_BYTES)}` : null;
}

/** Returns the line's clauses, or a sentence that says what is wrong with one of them. */
export function parseClauses(line: string): Clauses | string {
  const clauses: Clauses = { script: "", inputs: [], outputs: [], size: {} };
  let from = 0;
  for (const { 0: clause, 1: kind, 2: inside = "", 3: brace, index } of line.matchAll(CLAUSE)) {
    const words = inside.trim().split(/\s+/);
    const expected = brace ? (kind === "check" ? addCheck : addUse)(clauses, words) : "a closing brace";
    if (expected !== null) {
      const remedy = "If that is not meant for para, put a space after its opening brace.";
      return `expected ${expected}, but found ${abbreviated(clause, 80)}. ${remedy}`;
    }
    clauses.script += line.slice(from, index) + (kind === "check" ? words[2] : "");
    from = index + clause.length;
  }
  clauses.script = (clauses.script + line.slice(from)).trim();
  return clauses.script === "" ? "it has no command" : clauses;
}
