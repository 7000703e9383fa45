// The outputs that `run` and `watch` share.
import type { Command } from "commander";
import { formatTable } from "../report/table.js";
import type { Summary } from "../sampling/summary.js";
import { type Console, complain, print, wantsColour } from "./console.js";
import { expandName, prepareOutput } from "./output-file.js";

export interface OutputFlags {
  summary?: string;
  quiet?: boolean;
}

export function addOutputOptions(command: Command): Command {
  return command
    .option("--summary <file>", "write the summary as JSON; %h, %j, %s and %t become host, job, step and task")
    .option("-q, --quiet", "print no table");
}

export interface Outputs {
  usesStandardOutput: boolean;
  /** Returns false if something could not be written, having said so. */
  deliver(summary: Summary): boolean;
}

/** Throws OUTPUT_UNWRITABLE now, so that no job runs for a day only to lose its figures. */
export function prepareOutputs(flags: OutputFlags, console: Console, holderPid: number): Outputs {
  const file =
    flags.summary === undefined
      ? null
      : prepareOutput("--summary", expandName(flags.summary, process.env), console, holderPid);

  const deliver = (summary: Summary): boolean => {
    const attempt = (write: () => void): boolean => {
      try {
        write();
        return true;
      } catch (error) {
        complain(console, error);
        return false;
      }
    };
    const saved = attempt(() => file?.write(`${JSON.stringify(summary, null, 2)}\n`));
    // If the file has failed, the table is all that is left of the figures.
    if (flags.quiet && saved) return true;
    return attempt(() => print(console.error, formatTable(summary, wantsColour(console.error)))) && saved;
  };
  return { usesStandardOutput: file?.sharedFd === console.out, deliver };
}
