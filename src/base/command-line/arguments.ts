// What the commands' parsers have in common.
import { Command, CommanderError, InvalidArgumentError } from "commander";
import { messageOf } from "../errors.js";
import { type Console, complain, print } from "./console.js";

/** Makes a command that writes to `console`, and throws in place of exiting. */
export function newCommand(name: string, console: Console): Command {
  return new Command(name).exitOverride().configureOutput({
    writeOut: (text) => print(console.out, text),
    writeErr: (text) => print(console.error, text),
    outputError: (text) => complain(console, text.replace(/^error: /, "").trimEnd()),
    // Commander's own versions of the next four would touch process.stdout.
    getOutHelpWidth: () => 100,
    getErrHelpWidth: () => 100,
    getOutHasColors: () => false,
    getErrHasColors: () => false,
  });
}

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText("after", `\nExample${examples.length > 1 ? "s" : ""}:\n  ${examples.join("\n  ")}`);
}

/** Makes a flag's parser from a function that throws, such as a kind's `read`. The failure is reported with the flag. */
export function parsedBy<T>(read: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return read(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error).replace(/^expected(.*), but got .*/s, "Expected$1."));
    }
  };
}

/** Reports `error` unless the parser has done so, and gives the status to exit with. */
export function exitStatusFor(error: unknown, console: Console, statuses: { usage: number; failure: number }): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : statuses.usage;
  // Errors that we foresaw have a code. Any other is a bug, and its stack is wanted.
  complain(console, error instanceof Error && !("code" in error) ? error.stack : error);
  return statuses.failure;
}
