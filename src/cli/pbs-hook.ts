import type { Command } from "commander";
import { newCommand } from "./arguments.js";
import type { Console } from "./console.js";

export function define(console: Console): Command {
  const command = newCommand("hook", console).description("answer one event of the OpenPBS power hook");
  return command.action(() => command.error("this command is not implemented"));
}
