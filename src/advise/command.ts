import { type Command, Option } from "commander";
import { AGENT_SETTINGS } from "../agent/settings.js";
import { newCommand, parsedBy, withExamples } from "../base/command-line/arguments.js";
import { type Console, complain, print, wantsColour } from "../base/command-line/console.js";
import { keepHeapSmall } from "../base/command-line/heap.js";
import { toJson } from "../base/printable.js";
import { addFlagsAndConfig, readSettings } from "../base/settings/config-file.js";
import { settingsFromFlags } from "../base/settings/flags.js";
import { oneOf } from "../base/settings/kinds.js";
import { adviseOn } from "./advice.js";
import { nextflowConfig, snakemakeProfile } from "./configuration.js";
import { gather } from "./gather.js";
import { ADVISE_SETTINGS } from "./settings.js";
import { formatAdvice } from "./text.js";

const FORMAT = oneOf(["text", "snakemake", "nextflow"]);

interface Flags {
  format?: ReturnType<typeof FORMAT.read>;
  json?: boolean;
}

export function define(console: Console): Command {
  const command = newCommand("advise", console)
    .description("tell what to ask for, from many runs: those of an array, or each kind of task in a workflow")
    .argument("[path...]", "summaries, recordings, and folders of them");
  addFlagsAndConfig(command, ADVISE_SETTINGS);
  command
    .option(
      "--format <format>",
      "text, a profile for snakemake, or a configuration for nextflow",
      parsedBy(FORMAT.read),
    )
    .addOption(new Option("--json", "print one line of JSON for each group of runs").conflicts("format"));
  return withExamples(
    command,
    "jobgauge advise usage/",
    "jobgauge advise --job 1234",
    "jobgauge advise jobgauge-runs --format snakemake >sized/config.yaml",
  ).action(async (paths: string[], { format, json }: Flags) => {
    keepHeapSmall();
    const settings = settingsFromFlags(command, ADVISE_SETTINGS);
    const isFromHistory = settings.job !== undefined || settings.name !== undefined;
    if (isFromHistory === paths.length > 0) command.error("expected either files and folders, or --job or --name");
    const { stateDir } = isFromHistory ? readSettings(command, AGENT_SETTINGS)(AGENT_SETTINGS) : settings;
    const warn = (problem: string): void => complain(console, `warning: ${problem}`);
    const groups = await gather({ ...settings, paths, stateDir }, warn);
    const all = groups.map((group) => ({ group, advice: adviseOn(group, settings.inputBytes) }));

    const colour = wantsColour(console.out);
    const formats = {
      json: () => all.map(({ advice }) => `${toJson(advice)}\n`).join(""),
      text: () => all.map(({ advice, group }) => formatAdvice(advice, group, colour)).join("\n"),
      snakemake: () => snakemakeProfile(all, warn),
      nextflow: () => nextflowConfig(all, warn),
    };
    print(console.out, formats[json ? "json" : (format ?? "text")]());
  });
}
