import type { Command } from "commander";
import { newCommand } from "./arguments.js";
import type { Console } from "./console.js";

export function define(console: Console): Command {
  const command = newCommand("parasol", console).description("run a job list on Parasol");
  return command.action(() => command.error("this command is not implemented"));
}
