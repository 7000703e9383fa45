import { closeSync } from "node:fs";
import { basename } from "node:path";
import type { Command } from "commander";
import { newCommand, withExamples } from "../../base/command-line/arguments.js";
import type { Console } from "../../base/command-line/console.js";
import { ansibleCallbackDir } from "../../base/package-files.js";
import { addFlags, settingsFromFlags } from "../../base/settings/flags.js";
import { CALLBACK_PATH_VARIABLE, callbackPath } from "./ansible-callback.js";
import type { Launcher } from "./launcher/launcher.js";
import { addOutputOptions, Outputs } from "./outputs.js";
import { RUN_SETTINGS } from "./settings.js";
import { supervise } from "./supervise.js";

/** The command has no action: the launcher sends `run` to the sidecar, which calls `run` below. */
export function define(console: Console): Command {
  const command = newCommand("run", console)
    .description("run a command, and tell what it and each of its phases needed")
    .usage("[options] -- command...")
    .argument("<command...>", "the command and its arguments, run with no shell");
  return withExamples(
    addOutputOptions(addFlags(command, RUN_SETTINGS)),
    "jobgauge run -- ./pipeline.sh",
    "srun jobgauge run --record rank-%t.jgr -- ./solver",
  );
}

export async function run(words: string[], launcher: Launcher, console: Console): Promise<void> {
  const parser = define(console).name("jobgauge run").passThroughOptions().parse(words, { from: "user" });
  const settings = settingsFromFlags(parser, RUN_SETTINGS);
  const outputs = new Outputs(parser, console, launcher.pid);
  // Whoever reads the command's output must see its end when the command closes it.
  if (!outputs.usesStandardOutput) closeSync(console.out);

  if (basename(parser.args[0] ?? "") === "ansible-playbook") {
    launcher.setVariable(CALLBACK_PATH_VARIABLE, `${callbackPath(process.env, process.cwd())}:${ansibleCallbackDir}`);
  }
  await outputs.deliver(() => supervise(launcher, parser.args, { ...settings, followers: outputs.followers }));
  outputs.exitIfStuck(0, () => launcher.stopWaitingForUs());
}
