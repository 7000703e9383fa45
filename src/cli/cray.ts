import type { Command } from "commander";
import { newCommand } from "./arguments.js";
import type { Console } from "./console.js";

export function define(console: Console): Command {
  const command = newCommand("cray", console).description("energy counters, power caps and node power on a Cray");
  return command.action(() => command.error("this command is not implemented"));
}
