import type { Command } from "commander";
import { newCommand, withExamples } from "../base/command-line/arguments.js";
import type { Console } from "../base/command-line/console.js";
import * as hook from "../cray/commands/pbs-hook.js";
import * as memoryPolicy from "../rescue/pbs-policy/command.js";

export function define(console: Console): Command {
  const command = newCommand("pbs", console)
    .description("the memory policy for Torque and OpenPBS, and the power hook for OpenPBS")
    .addCommand(memoryPolicy.define(console))
    .addCommand(hook.define(console));
  return withExamples(command, "jobgauge pbs memory-policy --once --dry-run");
}
