import type { Command } from "commander";
import { newCommand } from "./arguments.js";
import type { Console } from "./console.js";

export function define(console: Console): Command {
  const command = newCommand("memory-policy", console).description(
    "rescue jobs that were suspended for outgrowing their memory",
  );
  return command.action(() => command.error("this command is not implemented"));
}
