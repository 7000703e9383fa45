import type { Command } from "commander";
import { newCommand, parseCount, parsedBy, withExamples } from "../base/command-line/arguments.js";
import type { Console } from "../base/command-line/console.js";
import { parseBytes, parseMilliseconds } from "../base/units.js";
import { LEAST_MEMORY_BYTES } from "./job.js";
import type { RunFlags } from "./list/run-command.js";
import { HOST_NAME, LEAST_HEARTBEAT_MS, MOST_HEARTBEAT_MS, VARIABLE_NAME } from "./settings.js";

const EXAMPLE = "jobgauge parasol run jobs.txt --dir batch --ram 2g --max-cpus 100";

const positiveCount = parsedBy(parseCount, (count) => count >= 1 && count <= 1e9, "a whole number, at least 1");
const path = parsedBy(String, (text) => text !== "", "a path");

function parseVariable(text: string): [name: string, value: string] {
  const [name = "", ...rest] = text.split("=");
  const value = rest.length > 0 ? rest.join("=") : process.env[name];
  if (VARIABLE_NAME.test(name) && value !== undefined) return [name, value];
  throw new Error("Expected NAME=VALUE, or the name of a variable that is set.");
}

function defineRun(console: Console): Command {
  const command = newCommand("run", console)
    .description("run each line of a file as a job, and tell what each used; run it again to carry on")
    .argument("<joblist>", "a shell command on each line; - is standard input")
    .requiredOption("--dir <dir>", "where the run is kept; the nodes must see it at the same path", path)
    .option("--max-cpus <n>", "hold jobs back while so many CPUs are queued or running", positiveCount)
    .option(
      "--ram <size>",
      "memory for each job, as a limit on address space (default: the hub's)",
      parsedBy(parseBytes, (bytes) => bytes >= LEAST_MEMORY_BYTES, "a size of at least 16M, such as 2g"),
    )
    .option("--cpu <n>", "CPUs for each job", positiveCount, 1)
    .option(
      "--retries <n>",
      "run a job that fails again, up to so many times",
      parsedBy(parseCount, (count) => count <= 100, "a whole number from 0 to 100"),
      0,
    )
    .option(
      "--ram-factor <x>",
      "multiply the memory by this at each retry",
      parsedBy(Number, (factor) => factor >= 1 && factor <= 100, "a number from 1 to 100"),
      1,
    )
    .option(
      "--env <name[=value]>",
      "set a variable for the jobs, or pass on one of yours; repeatable",
      (text: string, earlier?: [string, string][]) => [...(earlier ?? []), parsedBy(parseVariable)(text)],
    )
    .option("--fresh", "kill the jobs of the run that is in --dir, delete its results and logs, and begin anew")
    .option("--dry-run", "check the list and the request, list the jobs, and leave --dir alone")
    .option(
      "--host <name>",
      "where the hub runs (default: localhost)",
      parsedBy(String, (host) => HOST_NAME.test(host), "a host's name or address"),
    )
    .option("--launcher <path>", "where the jobgauge command is on the nodes (default: as here)", path)
    .option(
      "--heartbeat <time>",
      "how often a running job shows that it is alive (default: 5s)",
      parsedBy(
        (text) => Math.round(parseMilliseconds(text)),
        (ms) => ms >= LEAST_HEARTBEAT_MS && ms <= MOST_HEARTBEAT_MS,
        "a time from 100ms to 1h",
      ),
    )
    .option("--json", "print one line of JSON for each finished job, and the table on standard error");
  const withRetries = "jobgauge parasol run jobs.txt --dir batch --ram 1g --retries 2 --ram-factor 2";
  return withExamples(command, EXAMPLE, withRetries).action(async (list: string, flags: RunFlags) => {
    if (flags.ramFactor > 1 && flags.retries === 0) command.error("--ram-factor has no effect without --retries");
    if (flags.cpu > (flags.maxCpus ?? Infinity)) command.error("--cpu is more than --max-cpus, so no job could run");
    const { runList } = await import("./list/run-command.js");
    await runList(list, flags, console);
  });
}

export function define(console: Console): Command {
  const command = newCommand("parasol", console).description("run a job list on Parasol");
  return withExamples(command.addCommand(defineRun(console)), EXAMPLE);
}
