import type { Command } from "commander";
import { newCommand, withExamples } from "../../base/command-line/arguments.js";
import { type Console, complain, print } from "../../base/command-line/console.js";
import { printable, toJson } from "../../base/printable.js";
import { addFlagsAndConfig, readSettings } from "../../base/settings/config-file.js";
import { formatBytes, formatSeconds } from "../../base/units.js";
import { PBS_SETTINGS } from "../../clients/pbs/settings.js";
import { makeNotifier, withHostSendmail } from "../mail.js";
import { DEFAULT_MAIL_SETTINGS, MAIL_SETTINGS } from "../mail-settings.js";
import type { Outcome } from "./outcome.js";
import type { Listeners } from "./policy.js";
import { DAEMON_SETTINGS, type DaemonSettings, POLICY_SETTINGS } from "./settings.js";

export function define(console: Console): Command {
  const command = newCommand("memory-policy", console)
    .description("rescue jobs that were suspended for outgrowing their memory")
    .option("--once", "make one pass and exit")
    .option("--json", "print a line of JSON for each suspended job");
  return withExamples(
    addFlagsAndConfig(command, POLICY_SETTINGS, DAEMON_SETTINGS, PBS_SETTINGS),
    "jobgauge pbs memory-policy --once --dry-run",
    "jobgauge pbs memory-policy --increment 1G --ceiling 256G --max-wait 6h",
  ).action(() => serve(command, console));
}

function describe({ job, action, reason, resource, raisedToBytes, allowedBytes }: Outcome, dryRun: boolean): string {
  const raised = raisedToBytes === null ? "" : `, ${resource} raised to ${formatBytes(raisedToBytes)}`;
  const allowed = allowedBytes === null ? "" : `, allowed ${formatBytes(allowedBytes)} of ${resource}`;
  return `${dryRun ? "dry run: " : ""}${job}: ${action}${raised}${allowed}: ${reason}`;
}

function listenersFor(console: Console, { verbosity, dryRun }: DaemonSettings & { dryRun: boolean }, json: boolean) {
  const log = (line: string): void => complain(console, printable(line));
  const counts = { reported: 0, failed: 0 };
  const listeners: Listeners = {
    report(outcome) {
      counts.reported++;
      if (outcome.failed) counts.failed++;
      if (json) print(console.out, `${toJson(outcome)}\n`);
      if (verbosity !== "quiet" || outcome.failed) log(describe(outcome, dryRun));
    },
    warn: log,
    trace: verbosity === "debug" ? log : () => {},
  };
  return { listeners, counts, inform: verbosity === "quiet" ? () => {} : log };
}

async function serve(command: Command, console: Console): Promise<void> {
  const { once = false, json = false } = command.opts<{ once?: boolean; json?: boolean }>();
  const read = readSettings(command, POLICY_SETTINGS, DAEMON_SETTINGS, PBS_SETTINGS, MAIL_SETTINGS);
  const settings = { ...read(POLICY_SETTINGS), ...read(DAEMON_SETTINGS) };
  const { listeners, counts, inform } = listenersFor(console, settings, json);

  // A signal does not end the process at once, so that a job that is half restarted is finished first.
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.abort(signal));
  // SIGUSR1 would open Node's debugger to every local user.
  process.on("SIGUSR1", () => {});

  // These modules are loaded late, so that `pbs hook` and `--help` do not wait for them.
  const { MemoryPolicy } = await import("./policy.js");
  const { runDaemon, runOnce } = await import("./daemon.js");
  const mail = withHostSendmail(read(MAIL_SETTINGS), listeners.warn);
  const notify = makeNotifier(settings.dryRun ? DEFAULT_MAIL_SETTINGS : mail, listeners.warn);
  const open = () => MemoryPolicy.open(settings, read(PBS_SETTINGS), notify, listeners);
  const options = { ...settings, open, notify, warn: listeners.warn, signal: stop.signal };
  if (!once) {
    inform(`looking for suspended jobs every ${formatSeconds(settings.intervalMs / 1000)}`);
    await runDaemon(options);
    return;
  }
  await runOnce(options);
  if (counts.reported === 0 && settings.dryRun) inform("no job is suspended");
  if (counts.failed > 0 || stop.signal.aborted) process.exitCode = 1;
}
