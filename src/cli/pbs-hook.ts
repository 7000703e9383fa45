import type { Command } from "commander";
import { handleEvent } from "../power/hook.js";
import { DEFAULT_POWER } from "../power/settings.js";
import { chunksOf } from "../recording/chunks.js";
import { JobgaugeError } from "../support/errors.js";
import { toJson } from "../support/printable.js";
import { formatBytes, MiB } from "../support/units.js";
import { capmcRunner } from "../systems/cray/capmc.js";
import { readPbsFolders } from "../systems/pbs/conf.js";
import { parseHookEvent } from "../systems/pbs/hook-event.js";
import { newCommand, withExamples } from "./arguments.js";
import { type Console, print } from "./console.js";
import { CRAY_TABLE, defaultCraySettings, POWER_TABLE } from "./power-settings.js";
import { addSettingOptions, readSettings } from "./settings.js";

const MAX_EVENT_BYTES = 64 * MiB;

async function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunksOf(0, "standard input")) {
    bytes += chunk.length;
    if (bytes > MAX_EVENT_BYTES) {
      throw new JobgaugeError("INPUT_INVALID", `the event is over ${formatBytes(MAX_EVENT_BYTES)}`);
    }
    chunks.push(Buffer.from(chunk));
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export function define(console: Console): Command {
  const command = newCommand("hook", console)
    .summary("answer one event of the OpenPBS power hook")
    .description("Answers one event of the OpenPBS power hook. power_hook.py sends it as JSON on standard input.")
    .option("--dry-run", "ask capmc, but change no cap and write nothing");
  addSettingOptions(command, { stateDir: POWER_TABLE.stateDir });
  return withExamples(command, "jobgauge pbs hook --dry-run < event.json").action(async ({ dryRun = false }) => {
    const settingsOf = readSettings(command, CRAY_TABLE, POWER_TABLE);
    const cray = settingsOf(CRAY_TABLE, defaultCraySettings());
    await handleEvent(parseHookEvent(await readInput()), {
      folders: readPbsFolders(process.env),
      settings: settingsOf(POWER_TABLE, DEFAULT_POWER),
      runCapmc: (args, timeoutMs) => capmcRunner({ ...cray, timeoutMs: Math.min(timeoutMs, cray.timeoutMs) })(args),
      tries: cray.tries,
      dryRun,
      now: Date.now,
      answer: (answer) => print(console.out, `${toJson(answer)}\n`),
    });
  });
}
