import type { Command } from "commander";
import { newCommand, withExamples } from "../../base/command-line/arguments.js";
import { type Console, print } from "../../base/command-line/console.js";
import { readText } from "../../base/files/input.js";
import { toJson } from "../../base/printable.js";
import { addFlagsAndConfig, readSettings } from "../../base/settings/config-file.js";
import { MiB } from "../../base/units.js";
import { readPbsFolders } from "../../clients/pbs/conf.js";
import { capmcRunner } from "../capmc/capmc.js";
import { parseHookEvent } from "../hook/event.js";
import { handleEvent } from "../hook/hook.js";
import { POWER_SETTINGS } from "../hook/settings.js";
import { CRAY_SETTINGS } from "../settings.js";

const MAX_EVENT_BYTES = 64 * MiB;

export function define(console: Console): Command {
  const command = newCommand("hook", console)
    .summary("answer one event of the OpenPBS power hook")
    .description("Answers one event of the OpenPBS power hook. power_hook.py sends it as JSON on standard input.")
    .option("--dry-run", "ask capmc, but change no cap and write nothing");
  addFlagsAndConfig(command, { stateDir: POWER_SETTINGS.stateDir });
  return withExamples(command, "jobgauge pbs hook --dry-run < event.json").action(async ({ dryRun = false }) => {
    const settingsOf = readSettings(command, CRAY_SETTINGS, POWER_SETTINGS);
    const cray = settingsOf(CRAY_SETTINGS);
    const event = readText(0, MAX_EVENT_BYTES, "the event");
    await handleEvent(parseHookEvent(event), {
      folders: readPbsFolders(process.env),
      settings: settingsOf(POWER_SETTINGS),
      runCapmc: (args, timeoutMs) => capmcRunner({ ...cray, timeoutMs: Math.min(timeoutMs, cray.timeoutMs) })(args),
      tries: cray.tries,
      dryRun,
      now: Date.now,
      answer: (answer) => print(console.out, `${toJson(answer)}\n`),
    });
  });
}
