// The entry point of every command but `run`, which the launcher sends to sidecar.ts.
import { readFileSync } from "node:fs";
import type { Command } from "commander";
import { exitStatusFor, newCommand, withExamples } from "../base/command-line/arguments.js";
import type { Console } from "../base/command-line/console.js";
import { packageFile } from "../base/package-files.js";

const COMMANDS = new Map<string, () => Promise<{ define(console: Console): Command }>>([
  ["run", () => import("../core/measure/run-command.js")],
  ["watch", () => import("../core/measure/watch-command.js")],
  ["report", () => import("../core/report/report-command.js")],
  ["compare", () => import("../core/report/compare-command.js")],
  ["advise", () => import("../advise/command.js")],
  ["agent", () => import("../agent/command.js")],
  ["jobs", () => import("../agent/history/jobs-command.js")],
  ["cray", () => import("../cray/commands/cray.js")],
  ["pbs", () => import("./pbs.js")],
  ["parasol", () => import("../parasol/command.js")],
  ["doctor", () => import("../core/doctor/command.js")],
  ["bench", () => import("../core/rate-bench/command.js")],
]);

/** `run` starts this command on the other nodes of its job. People have no use for it, so help does not list it. */
const UNLISTED = new Map([["sample-node", () => import("../core/measure/nodes/sampler-command.js")]]);

const console = { out: 1, error: 2 };

/** Loading every feature's settings takes time, so it is done only for a command that reads the configuration file. */
async function prepareConfig(command: Command): Promise<void> {
  if (!command.options.some(({ long }) => long === "--config")) return;
  const { shareConfigFile } = await import("../base/settings/config-file.js");
  const { CONFIG_TABLES } = await import("./config-tables.js");
  shareConfigFile(command, CONFIG_TABLES);
}

async function main(words: string[]): Promise<void> {
  const { version }: { version: string } = JSON.parse(readFileSync(packageFile, "utf8"));
  const program = newCommand("jobgauge", console)
    .description("Tells what each phase of a job really needed: spikes caught, file cache left out.")
    .version(version)
    .enablePositionalOptions()
    .hook("preAction", (_, command) => prepareConfig(command));
  // Only the command that is named is loaded. Help, and the suggestion for a misspelt name, need every command.
  const named = COMMANDS.get(words[0] ?? "") ?? UNLISTED.get(words[0] ?? "");
  const modules = await Promise.all((named ? [named] : [...COMMANDS.values()]).map((load) => load()));
  for (const module of modules) program.addCommand(module.define(console));
  await withExamples(program, "jobgauge run -- ./pipeline.sh").parseAsync(words, { from: "user" });
}

main(process.argv.slice(2)).catch((error: unknown) => {
  process.exitCode = exitStatusFor(error, console, { usage: 2, failure: 1 });
});
