import type { Command } from "commander";
import { addon } from "../base/addon/load.js";
import { newCommand, withExamples } from "../base/command-line/arguments.js";
import { type Console, complain } from "../base/command-line/console.js";
import { keepHeapSmall, spareTheOptimiser } from "../base/command-line/heap.js";
import { deferred } from "../base/deferred.js";
import { hasCode, messageOf } from "../base/errors.js";
import { printable } from "../base/printable.js";
import { addFlagsAndConfig, readSettings } from "../base/settings/config-file.js";
import { settingsFromFlags } from "../base/settings/flags.js";
import { PBS_SETTINGS, type PbsSettings } from "../clients/pbs/settings.js";
import type { CgroupHost } from "../core/linux/cgroup/host.js";
import { bootId } from "../core/linux/proc/process.js";
import type { Guard } from "../rescue/guard/guard.js";
import { thawLeftovers } from "../rescue/guard/records.js";
import type { SlurmCommands } from "../rescue/guard/schedulers.js";
import { GUARD_SETTINGS, type GuardSettings } from "../rescue/guard/settings.js";
import { makeNotifier, withHostSendmail } from "../rescue/mail.js";
import { MAIL_SETTINGS, type MailSettings } from "../rescue/mail-settings.js";
import { NodeAgent } from "./agent.js";
import { restartOnLoss } from "./restart-on-loss.js";
import { AGENT_SETTINGS } from "./settings.js";

type Log = (line: string) => void;

export function define(console: Console): Command {
  const command = newCommand("agent", console).description(
    "follow every job on this node: serve their figures to Prometheus, and keep their history",
  );
  const log: Log = (line) => complain(console, line);
  return withExamples(
    addFlagsAndConfig(command, AGENT_SETTINGS, GUARD_SETTINGS).option(
      "--guard-thaw",
      "only thaw the jobs that a guard has left frozen",
    ),
    "jobgauge agent --state-dir /shared/jobgauge",
    "jobgauge agent --listen 0.0.0.0:9306 --dialect jobstats --dialect-peaks",
    "jobgauge agent --guard-pool 8G --guard-dry-run",
  ).action((flags: { guardThaw?: boolean }) => (flags.guardThaw ? thaw(command, log) : serve(command, log)));
}

async function thaw(command: Command, log: Log): Promise<void> {
  let { stateDir } = settingsFromFlags(command, GUARD_SETTINGS);
  try {
    ({ stateDir } = readSettings(command, GUARD_SETTINGS)(GUARD_SETTINGS));
  } catch (error) {
    // A slip in the configuration must not keep jobs frozen.
    log(`${messageOf(error)}; looking in ${printable(stateDir)}`);
  }
  if (!(await thawLeftovers(stateDir, bootId("/proc"), log))) process.exitCode = 1;
}

async function startGuard(
  host: CgroupHost,
  rootDir: string,
  settings: GuardSettings,
  { mail, ...schedulers }: { mail: MailSettings; slurm: SlurmCommands; pbs: PbsSettings },
  log: Log,
): Promise<Guard | null> {
  if (settings.poolBytes !== null) {
    const { Guard } = await import("../rescue/guard/guard.js");
    const notify = makeNotifier(settings.dryRun ? mail : withHostSendmail(mail, log), log);
    return Guard.start({ host, rootDir, settings, ...schedulers, notify, log });
  }
  // The last agent may have had a guard, which may have left jobs frozen.
  await thawLeftovers(settings.stateDir, bootId(host.procDir), log).catch((error: unknown) => {
    if (!hasCode(error, "STATE_LOCKED")) log(`warning: ${messageOf(error)}`);
  });
  return null;
}

async function serve(command: Command, log: Log): Promise<void> {
  const settingsOf = readSettings(command, AGENT_SETTINGS, GUARD_SETTINGS, MAIL_SETTINGS, PBS_SETTINGS);
  const settings = settingsOf(AGENT_SETTINGS);
  const guard = settingsOf(GUARD_SETTINGS);
  const mail = settingsOf(MAIL_SETTINGS);
  const pbs = settingsOf(PBS_SETTINGS);
  if (settings.dialectPeaks && !settings.dialect) command.error("--dialect-peaks has no effect without --dialect");
  if (guard.dryRun && guard.poolBytes === null) command.error("--guard-dry-run has no effect without --guard-pool");
  keepHeapSmall();
  spareTheOptimiser();
  const stop = deferred();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.resolve());
  // SIGUSR1 would open Node's debugger to every local user.
  process.on("SIGUSR1", () => {});

  const slurm = { squeue: guard.squeue ?? settings.squeue, scontrol: guard.scontrol ?? settings.scontrol };
  const agent = await NodeAgent.start(settings, log, pbs, (host, root) =>
    startGuard(host, root.dir, guard, { mail, slurm, pbs }, log),
  );
  log(printable(`serving http://${agent.address}/metrics, with history in ${settings.stateDir}`));
  restartOnLoss(agent, settings.stateDir, log, () => stop.resolve());
  await stop.promise;
  if (await agent.close()) return;
  log(`some history is unsaved, because a write to ${printable(settings.stateDir)} is stuck`);
  addon().exitNow(1);
}
