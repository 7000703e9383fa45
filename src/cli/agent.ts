import type { Command } from "commander";
import { NodeAgent } from "../agent/agent.js";
import { DEFAULT_SETTINGS } from "../agent/settings.js";
import { addon } from "../native/addon.js";
import { deferred } from "../support/deferred.js";
import { printable } from "../support/printable.js";
import { AGENT_TABLE } from "./agent-settings.js";
import { newCommand, withExamples } from "./arguments.js";
import { type Console, complain } from "./console.js";
import { keepHeapSmall } from "./heap.js";
import { addSettingOptions, readSettings } from "./settings.js";

export function define(console: Console): Command {
  const command = newCommand("agent", console).description(
    "follow every job on this node: serve their figures to Prometheus, and keep their history",
  );
  return withExamples(
    addSettingOptions(command, AGENT_TABLE),
    "jobgauge agent --state-dir /shared/jobgauge",
    "jobgauge agent --listen 0.0.0.0:9306 --dialect jobstats --dialect-peaks",
  ).action(() => serve(command, console));
}

async function serve(command: Command, console: Console): Promise<void> {
  const settings = readSettings(command, AGENT_TABLE)(AGENT_TABLE, DEFAULT_SETTINGS);
  if (settings.dialectPeaks && !settings.dialect) command.error("--dialect-peaks has no effect without --dialect");
  keepHeapSmall();
  const stop = deferred();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.resolve());
  // It would open Node's debugger to every local user.
  process.on("SIGUSR1", () => {});

  const agent = await NodeAgent.start(settings, (line) => complain(console, line));
  complain(console, printable(`serving http://${agent.address}/metrics, with history in ${settings.stateDir}`));
  await stop.promise;
  if (await agent.close()) return;
  complain(console, `some history is unsaved, because a write to ${printable(settings.stateDir)} is stuck`);
  addon().exitNow(1);
}
