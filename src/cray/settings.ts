// The settings for asking capmc and for the commands that act on nodes.
import { homedir } from "node:os";
import { join } from "node:path";
import { kind, PATH, time, wholeNumber } from "../base/settings/kinds.js";
import { type SettingsOf, setting } from "../base/settings/setting.js";
import { DAY_MS, MINUTE_MS, parseMilliseconds, SECOND_MS, spellMilliseconds } from "../base/units.js";

export const CAPMC_SETTINGS = {
  /** The path of capmc. With null, it is Cray's own path, or else `capmc` on PATH. */
  program: setting(PATH, {
    default: null,
    key: "cray.capmc",
    flag: "--capmc <path>",
    help: "capmc",
    defaultHelp: "Cray's own path, or else PATH",
  }),
  /** The time limit for each call to capmc. */
  timeoutMs: setting(time(1, 24 * DAY_MS), {
    default: MINUTE_MS,
    key: "cray.timeout",
    flag: "--timeout <time>",
    help: "for each call to capmc",
  }),
  /** How many times a call is made if it fails because capmc's server is restarting. */
  tries: setting(wholeNumber(1, 10), { default: 3, key: "cray.tries" }),
};

const MAX_PAUSE_MS = 10 * MINUTE_MS;

const PAUSE_RANGE = kind<[least: number, most: number]>({
  expected: `[least, most], in milliseconds up to ${MAX_PAUSE_MS}`,
  expectedText: `a time or a range such as 1s-10s, up to ${spellMilliseconds(MAX_PAUSE_MS)}`,
  accepts: (range) =>
    Array.isArray(range) && range.length === 2 && range.every(time(0, MAX_PAUSE_MS).accepts) && range[0] <= range[1],
  parse(given) {
    const [least = 0, most = least, ...more] = given
      .split("-")
      .map((end) => (end === "0" ? 0 : parseMilliseconds(end)));
    return more.length === 0 ? [least, most] : null;
  },
  spell: (range) => range.map(spellMilliseconds).join("-"),
});

export const RAMP_SETTINGS = {
  /** The range from which each pause between a node's steps is drawn. */
  pauseMs: setting(PAUSE_RANGE, {
    default: [SECOND_MS, 10 * SECOND_MS],
    key: "cray.pause",
    flag: "--pause <time>",
    help: "between a node's steps: a time, or a range to draw from",
  }),
  /** How many nodes ramp at once. */
  parallel: setting(wholeNumber(1, 1024), {
    default: 32,
    key: "cray.parallel",
    flag: "--parallel <count>",
    help: "how many nodes ramp at once",
  }),
};

const ROOTS_CAPS_DIR = "/var/lib/jobgauge-cray";

/** Gives the folder in which `cap` keeps the earlier caps, unless another is set. */
export function defaultCapsDir(): string {
  const stateHome = process.env.XDG_STATE_HOME;
  if (!stateHome && process.geteuid?.() === 0) return ROOTS_CAPS_DIR;
  return join(stateHome || join(homedir(), ".local/state"), "jobgauge-cray");
}

/** This is the whole of the table [cray]. The library takes only the two parts above. */
export const CRAY_SETTINGS = {
  ...CAPMC_SETTINGS,
  ...RAMP_SETTINGS,
  /** The path of pbsnodes. With null, it is looked for on PATH and then in PBS_EXEC. */
  pbsnodes: setting(PATH, { default: null, key: "cray.pbsnodes" }),
  /** The folder in which `cap` keeps the earlier caps for `uncap`. Null stands for `defaultCapsDir`. */
  stateDir: setting(PATH, {
    default: null,
    key: "cray.state_dir",
    flag: "--state-dir <dir>",
    help: "where the earlier caps are kept",
    defaultHelp: `for root, ${ROOTS_CAPS_DIR}`,
  }),
};

export type CapmcSettings = SettingsOf<typeof CAPMC_SETTINGS>;
export type RampSettings = SettingsOf<typeof RAMP_SETTINGS>;
export type CraySettings = SettingsOf<typeof CRAY_SETTINGS>;
