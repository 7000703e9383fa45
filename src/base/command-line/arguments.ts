// What the commands' parsers have in common.
import { Command, CommanderError, InvalidArgumentError } from "commander";
import { messageOf } from "../errors.js";
import { type Console, complain, print } from "./console.js";

/** A command that writes to `console`, and throws in place of exiting. */
export function newCommand(name: string, console: Console): Command {
  return new Command(name).exitOverride().configureOutput({
    writeOut: (text) => print(console.out, text),
    writeErr: (text) => print(console.error, text),
    outputError: (text) => complain(console, text.replace(/^error: /, "").trimEnd()),
    // The defaults of these would touch process.stdout.
    getOutHelpWidth: () => 100,
    getErrHelpWidth: () => 100,
    getOutHasColors: () => false,
    getErrHasColors: () => false,
  });
}

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText("after", `\nExample${examples.length > 1 ? "s" : ""}:\n  ${examples.join("\n  ")}`);
}

/** Makes an option's parser, whose failures are reported with the option's name. */
export function parsedBy<T>(
  parse: (text: string) => T,
  accepts: (value: T) => boolean = () => true,
  expected = "",
): (text: string) => T {
  return (text) => {
    let value: T;
    try {
      value = parse(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error).replace(/^expected(.*), but got .*/s, "Expected$1."));
    }
    if (!accepts(value)) throw new InvalidArgumentError(`Expected ${expected}.`);
    return value;
  };
}

export function parseCount(text: string): number {
  return /^\s*\d+\s*$/.test(text) ? Number(text) : Number.NaN;
}

/** Reports `error` unless the parser has done so, and gives the status to exit with. */
export function exitStatusFor(error: unknown, console: Console, statuses: { usage: number; failure: number }): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : statuses.usage;
  // Errors that we foresaw have a code. Any other is a bug, and its stack is wanted.
  complain(console, error instanceof Error && !("code" in error) ? error.stack : error);
  return statuses.failure;
}
