// What is checked of a job list before any of its jobs is submitted.
import { hasCode, JobgaugeError } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import { countOf, formatBytes } from "../../base/units.js";
import { faultIn } from "../file-check.js";
import { type Capacity, checkFit, type Size } from "../hub/capacity.js";
import { commandBytes, type JobRequest, MOST_COMMAND_BYTES } from "../job.js";
import type { ListEntry } from "./job-list.js";

const MOST_FAULTS_SHOWN = 10;

/** Throws BAD_OPTION if a line and the variables are too much for a node to start. */
export function checkLengths(entries: ListEntry[], env: JobRequest["env"]): void {
  const tooLong = entries.find(({ command }) => commandBytes({ command, env }) > MOST_COMMAND_BYTES);
  if (!tooLong) return;
  const problem = `line ${tooLong.line} and --env are over ${formatBytes(MOST_COMMAND_BYTES)} together`;
  throw new JobgaugeError("BAD_OPTION", `${problem}. Put the command or the variables in a script.`);
}

/** Throws REQUEST_REFUSED if a line could never run. `asked` is the size of a line that has none of its own. */
export function checkSizes(entries: ListEntry[], asked: Size, capacity: Capacity, maxCpus: number): void {
  for (const { line, size: own } of entries) {
    const size = { ...asked, ...own };
    try {
      checkFit(capacity, size);
    } catch (cause) {
      if (!hasCode(cause, "REQUEST_REFUSED") || Object.keys(own).length === 0) throw cause;
      throw new JobgaugeError(cause.code, `line ${line}: ${cause.message}`, { cause });
    }
    if (size.cpus > maxCpus) {
      throw new JobgaugeError("REQUEST_REFUSED", `line ${line} uses ${size.cpus} CPUs, which is more than --max-cpus`);
    }
  }
}

/** Throws INPUT_INVALID if a file fails its {check in}. As with para, no job then runs. */
export function checkInputs(entries: ListEntry[], cwd: string): void {
  const seen = new Set<string>();
  const faults: string[] = [];
  for (const { line, inputs } of entries) {
    for (const check of inputs) {
      // Many jobs often read one file.
      const key = `${check.test} ${check.file}`;
      const fault = seen.has(key) ? null : faultIn(check, cwd);
      seen.add(key);
      if (fault !== null) faults.push(`line ${line}: ${fault}`);
    }
  }
  if (faults.length === 0) return;
  const shown = faults.slice(0, MOST_FAULTS_SHOWN).join("; ") + (faults.length > MOST_FAULTS_SHOWN ? "; …" : "");
  const problem = `${countOf(faults.length, "input check")} failed, so no job was submitted`;
  throw new JobgaugeError("INPUT_INVALID", printable(`${problem}: ${shown}`));
}
