import type { Command } from "commander";
import { NodeAgent } from "../agent/agent.js";
import { DEFAULT_SETTINGS } from "../agent/settings.js";
import { addon } from "../native/addon.js";
import type { Guard } from "../policy/guard/guard.js";
import { thawLeftovers } from "../policy/guard/records.js";
import { DEFAULT_GUARD_SETTINGS, type GuardSettings } from "../policy/guard/settings.js";
import { type MailSettings, makeNotifier } from "../policy/notify.js";
import { deferred } from "../support/deferred.js";
import { hasCode, messageOf } from "../support/errors.js";
import { printable } from "../support/printable.js";
import type { CgroupHost } from "../systems/cgroup/host.js";
import { DEFAULT_PBS_SETTINGS, type PbsSettings } from "../systems/pbs/commands.js";
import { bootId } from "../systems/proc/process.js";
import { AGENT_TABLE } from "./agent-settings.js";
import { newCommand, withExamples } from "./arguments.js";
import { type Console, complain } from "./console.js";
import { GUARD_TABLE } from "./guard-settings.js";
import { keepHeapSmall } from "./heap.js";
import { DEFAULT_MAIL_SETTINGS, MAIL_TABLE } from "./mail-settings.js";
import { PBS_TABLE } from "./policy-settings.js";
import { addSettingOptions, readSettings } from "./settings.js";

type Log = (line: string) => void;

export function define(console: Console): Command {
  const command = newCommand("agent", console).description(
    "follow every job on this node: serve their figures to Prometheus, and keep their history",
  );
  const log: Log = (line) => complain(console, line);
  return withExamples(
    addSettingOptions(command, AGENT_TABLE, GUARD_TABLE).option(
      "--guard-thaw",
      "only thaw the jobs that a guard has left frozen",
    ),
    "jobgauge agent --state-dir /shared/jobgauge",
    "jobgauge agent --listen 0.0.0.0:9306 --dialect jobstats --dialect-peaks",
    "jobgauge agent --guard-pool 8G --guard-dry-run",
  ).action((flags: { guardThaw?: boolean }) => (flags.guardThaw ? thaw(command, log) : serve(command, log)));
}

async function thaw(command: Command, log: Log): Promise<void> {
  let stateDir: string = command.opts().guardStateDir ?? DEFAULT_GUARD_SETTINGS.stateDir;
  try {
    ({ stateDir } = readSettings(command, GUARD_TABLE)(GUARD_TABLE, DEFAULT_GUARD_SETTINGS));
  } catch (error) {
    // A slip in the configuration must not keep jobs frozen.
    log(`${messageOf(error)}; looking in ${printable(stateDir)}`);
  }
  if (!(await thawLeftovers(stateDir, bootId("/proc"), log))) process.exitCode = 1;
}

async function startGuard(
  host: CgroupHost,
  settings: GuardSettings,
  { mail, pbs }: { mail: MailSettings; pbs: PbsSettings },
  log: Log,
): Promise<Guard | null> {
  if (settings.poolBytes !== null) {
    const { Guard } = await import("../policy/guard/guard.js");
    return Guard.start({ host, settings, pbs, notify: makeNotifier(mail, log), log });
  }
  // The last agent may have had one.
  await thawLeftovers(settings.stateDir, bootId(host.procDir), log).catch((error: unknown) => {
    if (!hasCode(error, "STATE_LOCKED")) log(`warning: ${messageOf(error)}`);
  });
  return null;
}

async function serve(command: Command, log: Log): Promise<void> {
  const settingsOf = readSettings(command, AGENT_TABLE, GUARD_TABLE, MAIL_TABLE, PBS_TABLE);
  const settings = settingsOf(AGENT_TABLE, DEFAULT_SETTINGS);
  const guard = settingsOf(GUARD_TABLE, DEFAULT_GUARD_SETTINGS);
  const mail = settingsOf(MAIL_TABLE, DEFAULT_MAIL_SETTINGS);
  const pbs = settingsOf(PBS_TABLE, DEFAULT_PBS_SETTINGS);
  if (settings.dialectPeaks && !settings.dialect) command.error("--dialect-peaks has no effect without --dialect");
  if (guard.dryRun && guard.poolBytes === null) command.error("--guard-dry-run has no effect without --guard-pool");
  keepHeapSmall();
  const stop = deferred();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.resolve());
  // It would open Node's debugger to every local user.
  process.on("SIGUSR1", () => {});

  const agent = await NodeAgent.start(settings, log, (host) => startGuard(host, guard, { mail, pbs }, log));
  log(printable(`serving http://${agent.address}/metrics, with history in ${settings.stateDir}`));
  await stop.promise;
  if (await agent.close()) return;
  log(`some history is unsaved, because a write to ${printable(settings.stateDir)} is stuck`);
  addon().exitNow(1);
}
