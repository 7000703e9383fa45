import { closeSync } from "node:fs";
import { basename } from "node:path";
import { type Command, CommanderError } from "commander";
import { newCommand, parsedBy, withExamples } from "../../base/command-line/arguments.js";
import { type Console, complain } from "../../base/command-line/console.js";
import { hasCode, messageOf } from "../../base/errors.js";
import { ansibleCallbackDir } from "../../base/package-files.js";
import { addFlags, settingsFromFlags } from "../../base/settings/flags.js";
import type { Measurement } from "../sampling/measurement.js";
import { CALLBACK_PATH_VARIABLE, callbackPath } from "./ansible-callback.js";
import { isInBatchJob } from "./batch-job.js";
import type { Launcher } from "./launcher/launcher.js";
import { addOutputOptions, Outputs } from "./outputs.js";
import { RUN_SETTINGS } from "./settings.js";
import { supervise } from "./supervise.js";
import { parseTask, type TaskOption } from "./task-option.js";

/** The command has no action: the launcher sends `run` to the sidecar, which calls `run` below. */
export function define(console: Console): Command {
  const command = newCommand("run", console)
    .description("run a command, and tell what it and each of its phases needed")
    .usage("[options] -- command...")
    .argument("<command...>", "the command and its arguments, run with no shell");
  return withExamples(
    addOutputOptions(addFlags(command, RUN_SETTINGS))
      .option("--no-other-nodes", "start no samplers on the other nodes of a Slurm job")
      .option("--no-ask-scheduler", "do not ask qstat or scontrol what the job asked for")
      .option("--task <facts>", "for the hooks of workflow engines: what the task asked for", parsedBy(parseTask)),
    "jobgauge run -- ./pipeline.sh",
    "srun jobgauge run --record rank-%t.jgr -- ./solver",
  );
}

const REFUSALS = [
  "BAD_OPTION",
  "COMMAND_NOT_FOUND",
  "COMMAND_NOT_RUNNABLE",
  "OUTPUT_UNWRITABLE",
  "SCOPE_UNAVAILABLE",
] as const;

/** Whether `error` is a reason not to run the command. After any other failure of ours it runs, if only unmeasured. */
export function isRefusal(error: unknown): boolean {
  return error instanceof CommanderError || REFUSALS.some((code) => hasCode(error, code));
}

export async function run(words: string[], launcher: Launcher, console: Console): Promise<void> {
  const parser = define(console).name("jobgauge run").passThroughOptions().parse(words, { from: "user" });
  const { task, otherNodes, askScheduler } = parser.opts<{
    task?: TaskOption;
    otherNodes: boolean;
    askScheduler: boolean;
  }>();
  // A workflow can run thousands of tasks within one job, and each is on one node.
  const settings = {
    ...settingsFromFlags(parser, RUN_SETTINGS),
    ...task,
    otherNodes: otherNodes && !task,
    askScheduler: askScheduler && !task,
  };
  const outputs = new Outputs(parser, console, launcher);
  // Whoever reads the command's output must see its end when the command closes it.
  if (!outputs.usesStandardOutput) closeSync(console.out);

  if (basename(parser.args[0] ?? "") === "ansible-playbook") {
    launcher.setVariable(CALLBACK_PATH_VARIABLE, `${callbackPath(process.env, process.cwd())}:${ansibleCallbackDir}`);
  }
  const onSetback = (error: unknown): void => {
    if (isRefusal(error) && !isInBatchJob()) throw error;
    complain(console, `warning: ${messageOf(error)}`);
  };
  const onStart = (measurement: Measurement): void => outputs.follow(measurement);
  try {
    await outputs.deliver(
      await supervise(launcher, parser.args, { ...settings, ...outputs.measuring, onSetback, onStart }),
    );
  } catch (error) {
    if (isRefusal(error)) outputs.discard();
    throw error;
  }
  outputs.exitIfStuck(0, () => launcher.stopWaitingForUs());
}
