import type { Command } from "commander";
import { addon } from "../../base/addon/load.js";
import { newCommand, withExamples } from "../../base/command-line/arguments.js";
import { type Console, print } from "../../base/command-line/console.js";
import { readCgroupHost } from "../linux/cgroup/host.js";
import { survey } from "../measure/scopes.js";
import { examine } from "./examine.js";
import { formatDiagnosis } from "./text.js";

export function define(console: Console): Command {
  const command = newCommand("doctor", console)
    .description("say what this host offers, which scope run would use, and how to get a better one")
    .option("--json", "print one line of JSON");
  return withExamples(command, "sbatch --wrap 'jobgauge doctor'").action(async (flags: { json?: boolean }) => {
    // Without the addon no scope works, and its loader says why.
    addon();
    const diagnosis = await examine(survey(readCgroupHost(), process.env));
    print(console.out, flags.json ? `${JSON.stringify(diagnosis)}\n` : formatDiagnosis(diagnosis));
  });
}
