import type { Command } from "commander";
import { examine } from "../doctor/examine.js";
import { formatDiagnosis } from "../doctor/text.js";
import { addon } from "../native/addon.js";
import { survey } from "../run/scopes.js";
import { readCgroupHost } from "../systems/cgroup/host.js";
import { newCommand, withExamples } from "./arguments.js";
import { type Console, print } from "./console.js";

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
