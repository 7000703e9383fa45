import type { Command } from "commander";
import { newCommand, parsedBy, withExamples } from "../base/command-line/arguments.js";
import type { Console } from "../base/command-line/console.js";
import { addFlags, settingsFromFlags } from "../base/settings/flags.js";
import { PATH } from "../base/settings/kinds.js";
import type { RunFlags } from "./list/run-command.js";
import { DRIVER_SETTINGS, LIST_SETTINGS } from "./settings.js";

const EXAMPLE = "jobgauge parasol run jobs.txt --dir batch --ram 2g --max-cpus 100";

function defineRun(console: Console): Command {
  const command = newCommand("run", console)
    .description("run each line of a file as a job, and tell what each used; run it again to carry on")
    .argument("<joblist>", "a shell command on each line; - is standard input")
    .requiredOption(
      "--dir <dir>",
      "where the run is kept; the nodes must see it at the same path",
      parsedBy(PATH.read),
    );
  addFlags(command, LIST_SETTINGS, DRIVER_SETTINGS)
    .option("--dry-run", "check the list and the request, list the jobs, and leave --dir alone")
    .option("--json", "print one line of JSON for each finished job, and the table on standard error");
  const withRetries = "jobgauge parasol run jobs.txt --dir batch --ram 1g --retries 2 --ram-factor 2";
  return withExamples(command, EXAMPLE, withRetries).action(async (list: string, flags: RunFlags) => {
    const driver = settingsFromFlags(command, DRIVER_SETTINGS);
    const jobs = settingsFromFlags(command, LIST_SETTINGS);
    if (jobs.memoryFactor > 1 && jobs.retries === 0) command.error("--ram-factor has no effect without --retries");
    if (jobs.cpus > driver.maxCpus) command.error("--cpu is more than --max-cpus, so no job could run");
    const { runList } = await import("./list/run-command.js");
    await runList(list, flags, { driver, jobs }, console);
  });
}

export function define(console: Console): Command {
  const command = newCommand("parasol", console).description("run a job list on Parasol");
  return withExamples(command.addCommand(defineRun(console)), EXAMPLE);
}
