import { closeSync } from "node:fs";
import { basename } from "node:path";
import { type Command, Option } from "commander";
import { newCommand, parsedBy, withExamples } from "../../base/command-line/arguments.js";
import type { Console } from "../../base/command-line/console.js";
import { ansibleCallbackDir } from "../../base/package-files.js";
import { parseBytes } from "../../base/units.js";
import { energyOption, intervalOption } from "../sampling/settings.js";
import { SCOPES, type Scope } from "../sampling/summary.js";
import { CALLBACK_PATH_VARIABLE, callbackPath } from "./ansible-callback.js";
import type { Launcher } from "./launcher/launcher.js";
import { addOutputOptions, Outputs } from "./outputs.js";
import { MIN_MEMORY_LIMIT_BYTES, supervise } from "./supervise.js";

interface Flags {
  interval?: number;
  energy: boolean;
  scope?: Scope;
  memoryLimit?: number;
}

/** It has no action: the launcher sends `run` to the sidecar, which calls `run` below. */
export function define(console: Console): Command {
  const command = newCommand("run", console)
    .description("run a command, and tell what it and each of its phases needed")
    .usage("[options] -- command...")
    .argument("<command...>", "the command and its arguments, run with no shell")
    .addOption(intervalOption())
    .addOption(energyOption())
    .addOption(new Option("--scope <scope>", "what to measure; by default the first that works").choices(SCOPES))
    .option(
      "--memory-limit <size>",
      "have the kernel kill the command if it needs more (command scope only)",
      parsedBy(parseBytes, (bytes) => bytes >= MIN_MEMORY_LIMIT_BYTES, "at least 1M; a size with no unit is in bytes"),
    );
  return withExamples(
    addOutputOptions(command),
    "jobgauge run -- ./pipeline.sh",
    "srun jobgauge run --record rank-%t.jgr -- ./solver",
  );
}

export async function run(words: string[], launcher: Launcher, console: Console): Promise<void> {
  const parser = define(console).name("jobgauge run").passThroughOptions().parse(words, { from: "user" });
  const flags = parser.opts<Flags>();
  const outputs = new Outputs(parser, console, launcher.pid);
  // Whoever reads the command's output must see its end when the command closes it.
  if (!outputs.usesStandardOutput) closeSync(console.out);

  if (basename(parser.args[0] ?? "") === "ansible-playbook") {
    launcher.setVariable(CALLBACK_PATH_VARIABLE, `${callbackPath(process.env, process.cwd())}:${ansibleCallbackDir}`);
  }
  const options = {
    intervalMs: flags.interval,
    energy: flags.energy,
    scope: flags.scope,
    memoryLimitBytes: flags.memoryLimit,
  };
  await outputs.deliver(() => supervise(launcher, parser.args, { ...options, followers: outputs.followers }));
  outputs.exitIfStuck(0, () => launcher.stopWaitingForUs());
}
