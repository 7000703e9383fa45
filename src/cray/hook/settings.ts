// The settings of the OpenPBS power hook.
import { join } from "node:path";
import { PATH, time } from "../../base/settings/kinds.js";
import { defaultsOf, type SettingsOf, setting } from "../../base/settings/setting.js";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../base/units.js";
import type { PbsFolders } from "../../clients/pbs/conf.js";

export function defaultStateDir({ momHome }: Pick<PbsFolders, "momHome">): string {
  return join(momHome, "mom_priv", "jobgauge-power");
}

export const POWER_SETTINGS = {
  /** The folder of the ledger and of the record of caps. Null stands for `defaultStateDir`. */
  stateDir: setting(PATH, {
    default: null,
    key: "power.state_dir",
    flag: "--state-dir <dir>",
    help: "where the ledger is kept",
    defaultHelp: defaultStateDir({ momHome: "PBS_HOME" }),
  }),
  /** How long the epilogue waits for RUR. */
  rurWaitMs: setting(time(0, 10 * MINUTE_MS), { default: 5 * SECOND_MS, key: "power.rur_wait" }),
  /** How long a finished job stays in the ledger. */
  keepMs: setting(time(HOUR_MS, 3650 * DAY_MS), { default: 7 * DAY_MS, key: "power.keep" }),
};

export type PowerSettings = SettingsOf<typeof POWER_SETTINGS>;

export const DEFAULT_POWER = defaultsOf(POWER_SETTINGS);
