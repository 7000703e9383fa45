// The tables [cray] and [power] of the configuration file.
import { homedir } from "node:os";
import { join } from "node:path";
import { parseCount } from "../base/command-line/arguments.js";
import { path, ranged, type SettingsTable, text } from "../base/settings/flags.js";
import { parseMilliseconds } from "../base/units.js";
import { type CapmcSettings, DEFAULT_CAPMC } from "./capmc/capmc.js";
import { DEFAULT_RAMP, MAX_PARALLEL, MAX_PAUSE_MS, type RampSettings } from "./capmc/ramp.js";
import type { PowerSettings } from "./hook/settings.js";

export interface CraySettings extends CapmcSettings, RampSettings {
  pbsnodes: string | null;
  /** Where `cap` keeps the earlier caps for `uncap`. */
  stateDir: string;
}

export function defaultCraySettings(): CraySettings {
  const home = process.env.XDG_STATE_HOME || (process.geteuid?.() === 0 ? "/var/lib" : join(homedir(), ".local/state"));
  return { ...DEFAULT_CAPMC, ...DEFAULT_RAMP, pbsnodes: null, stateDir: join(home, "jobgauge-cray") };
}

function parsePause(given: string): RampSettings["pauseMs"] | null {
  const [least = 0, most = least, ...more] = given
    .split("-")
    .map((time) => (time === "0" ? 0 : parseMilliseconds(time)));
  return more.length === 0 && least <= most && most <= MAX_PAUSE_MS ? [least, most] : null;
}

export const CRAY_TABLE: SettingsTable<CraySettings> = {
  program: ["cray.capmc", "--capmc <path>", "capmc (default: Cray's own path, or else PATH)", path],
  timeoutMs: [
    "cray.timeout",
    "--timeout <time>",
    "for each call to capmc (default: 1m)",
    ranged([1, 3_600_000], parseMilliseconds, "a time from 1ms to 1h"),
  ],
  tries: ["cray.tries", null, "", ranged([1, 10], parseCount, "a number from 1 to 10")],
  pbsnodes: ["cray.pbsnodes", null, "", path],
  pauseMs: [
    "cray.pause",
    "--pause <time>",
    "between a node's steps: a time, or a range to draw from (default: 1s-10s)",
    text("a time or a range such as 1s-10s, up to 10m", parsePause),
  ],
  parallel: [
    "cray.parallel",
    "--parallel <count>",
    "how many nodes ramp at once (default: 32)",
    ranged([1, MAX_PARALLEL], parseCount, `a number from 1 to ${MAX_PARALLEL}`),
  ],
  stateDir: [
    "cray.state_dir",
    "--state-dir <dir>",
    "where the earlier caps are kept (default for root: /var/lib/jobgauge-cray)",
    path,
  ],
};

export const POWER_TABLE: SettingsTable<PowerSettings> = {
  stateDir: [
    "power.state_dir",
    "--state-dir <dir>",
    "where the ledger is kept (default: PBS_HOME/mom_priv/jobgauge-power)",
    path,
  ],
  rurWaitMs: ["power.rur_wait", null, "", ranged([0, 600_000], parseMilliseconds, "a time up to 10m")],
  keepMs: [
    "power.keep",
    null,
    "",
    ranged([3_600_000, 3650 * 86_400_000], parseMilliseconds, "a time from 1h to 3650d"),
  ],
};
