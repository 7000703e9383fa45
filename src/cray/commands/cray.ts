import type { Command } from "commander";
import { newCommand, withExamples } from "../../base/command-line/arguments.js";
import type { Console } from "../../base/command-line/console.js";
import { defineLedger } from "./ledger.js";
import { defineNodeCommands } from "./nodes.js";
import { defineRur } from "./rur.js";

export function define(console: Console): Command {
  const command = newCommand("cray", console).description("energy counters, power caps and node power on a Cray");
  for (const each of [...defineNodeCommands(console), defineRur(console), defineLedger(console)]) {
    command.addCommand(each);
  }
  return withExamples(command, "jobgauge cray energy --nids 12-14", "jobgauge cray cap --vnodes node01 --node 300");
}
