import { type Command, Option } from "commander";
import { newCommand, parsedBy, withExamples } from "../../base/command-line/arguments.js";
import type { Console } from "../../base/command-line/console.js";
import { addFlags, settingsFromFlags } from "../../base/settings/flags.js";
import { POSITIVE_TIME, PROCESS_ID } from "../../base/settings/kinds.js";
import { LONGEST_TIMER_MS } from "../../base/units.js";
import { SAMPLING_SETTINGS } from "../sampling/settings.js";
import type { Selector } from "../sampling/summary.js";
import { ANY_SCHEDULER } from "../schedulers/jobs.js";
import { AttachedMeasurement } from "./attached-measurement.js";
import { addOutputOptions, Outputs } from "./outputs.js";

interface Flags {
  cgroup?: string;
  pid?: number;
  job?: string;
  duration?: number;
  markSocket?: string;
}

export function define(console: Console): Command {
  const command = newCommand("watch", console)
    .description("measure something that is running already, until it ends or you press Ctrl-C")
    .usage("(--cgroup <dir> | --pid <pid> | --job <id>) [options]")
    .addOption(new Option("--cgroup <dir>", "a cgroup and all beneath it").conflicts(["pid", "job"]))
    .addOption(
      new Option("--pid <pid>", "a process and its descendants").argParser(parsedBy(PROCESS_ID.read)).conflicts("job"),
    )
    .option("--job <id>", `a ${ANY_SCHEDULER} job, on this node`)
    .option("--duration <time>", "stop after this long", parsedBy(POSITIVE_TIME.read));
  addFlags(command, SAMPLING_SETTINGS).option(
    "--mark-socket <path>",
    "take marks at this socket; set JOBGAUGE_SOCKET to it for jobgauge-mark",
  );
  return withExamples(addOutputOptions(command), "jobgauge watch --job 1234 --duration 10m").action((flags: Flags) =>
    watch(selectorOf(flags) ?? command.error("expected one of --cgroup, --pid and --job"), command, console),
  );
}

function selectorOf({ cgroup, pid, job }: Flags): Selector | null {
  if (cgroup !== undefined) return { cgroup };
  if (pid !== undefined) return { pid };
  return job === undefined ? null : { job };
}

/** Calls `action` after `ms`, even if that is longer than one of Node's timers can wait. */
function after(ms: number, action: () => void): void {
  const step = Math.min(ms, LONGEST_TIMER_MS);
  setTimeout(() => (ms > step ? after(ms - step, action) : action()), step).unref();
}

async function watch(selector: Selector, command: Command, console: Console): Promise<void> {
  const flags = command.opts<Flags>();
  const outputs = new Outputs(command, console);
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.abort());
  // Batch systems send these signals to a whole job, and SIGUSR1 would open Node's debugger.
  for (const signal of ["SIGUSR1", "SIGUSR2"]) process.on(signal, () => {});

  const { markSocket, duration } = flags;
  let watching: AttachedMeasurement;
  try {
    const settings = settingsFromFlags(command, SAMPLING_SETTINGS);
    watching = new AttachedMeasurement(selector, true, {
      ...settings,
      ...outputs.measuring,
      markSocket,
      signal: stop.signal,
    });
  } catch (error) {
    outputs.discard();
    throw error;
  }
  outputs.follow(watching.measurement);
  if (duration !== undefined) after(duration, () => stop.abort());
  const delivered = await outputs.deliver(await watching.wait());
  if (!delivered) process.exitCode = 1;
  outputs.exitIfStuck(1);
}
