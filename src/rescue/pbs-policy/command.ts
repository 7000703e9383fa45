import type { Command } from "commander";
import { newCommand, withExamples } from "../../base/command-line/arguments.js";
import { type Console, complain, print } from "../../base/command-line/console.js";
import { printable, toJson } from "../../base/printable.js";
import { addSettingOptions, readSettings } from "../../base/settings/flags.js";
import { formatBytes, formatSeconds } from "../../base/units.js";
import { DEFAULT_PBS_SETTINGS } from "../../clients/pbs/commands.js";
import { makeNotifier } from "../mail.js";
import { DEFAULT_MAIL_SETTINGS, MAIL_TABLE } from "../mail-settings.js";
import { PBS_TABLE, POLICY_TABLE } from "./flags.js";
import type { Outcome } from "./outcome.js";
import type { Listeners } from "./policy.js";
import { type DaemonSettings, DEFAULT_DAEMON_SETTINGS, DEFAULT_POLICY_SETTINGS } from "./settings.js";

export function define(console: Console): Command {
  const command = newCommand("memory-policy", console)
    .description("rescue jobs that were suspended for outgrowing their memory")
    .option("--once", "make one pass and exit")
    .option("--json", "print a line of JSON for each suspended job");
  return withExamples(
    addSettingOptions(command, POLICY_TABLE, PBS_TABLE),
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
  const read = readSettings(command, POLICY_TABLE, PBS_TABLE, MAIL_TABLE);
  const settings = read(POLICY_TABLE, { ...DEFAULT_POLICY_SETTINGS, ...DEFAULT_DAEMON_SETTINGS });
  const { listeners, counts, inform } = listenersFor(console, settings, json);

  // A job that is half restarted is finished first.
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.abort(signal));
  // It would open Node's debugger to every local user.
  process.on("SIGUSR1", () => {});

  // Not at the top, where `pbs hook` and `--help` would pay for it.
  const { MemoryPolicy } = await import("./policy.js");
  const { runDaemon, runOnce } = await import("./daemon.js");
  const mail = settings.dryRun ? DEFAULT_MAIL_SETTINGS : read(MAIL_TABLE, DEFAULT_MAIL_SETTINGS);
  const notify = makeNotifier(mail, listeners.warn);
  const open = () => MemoryPolicy.open(settings, read(PBS_TABLE, DEFAULT_PBS_SETTINGS), notify, listeners);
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
