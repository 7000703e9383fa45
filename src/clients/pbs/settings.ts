// The settings for running the commands of PBS and Maui, which the memory policy and the guard share.
import { PATH, time } from "../../base/settings/kinds.js";
import { type SettingsOf, setting } from "../../base/settings/setting.js";
import { MINUTE_MS } from "../../base/units.js";

export const PBS_SETTINGS = {
  /** The folder of qstat and the rest. With null, they are found on PATH, or else through pbs.conf. */
  binDir: setting(PATH, {
    default: null,
    key: "pbs.bin_dir",
    flag: "--pbs-bin <dir>",
    help: "the folder of qstat and the rest",
    defaultHelp: "PATH, or else PBS_EXEC/bin",
  }),
  /** The path of Maui's diagnose or Moab's mdiag. With null, whichever is on PATH is used. */
  diagnose: setting(PATH, {
    default: null,
    key: "pbs.diagnose",
    flag: "--diagnose <file>",
    help: "Maui's diagnose or Moab's mdiag",
    defaultHelp: "look on PATH",
  }),
  /** The time limit for each command, and for a job to get back to the queue. */
  timeoutMs: setting(time(100, 10 * MINUTE_MS), { default: MINUTE_MS, key: "pbs.timeout" }),
};

export type PbsSettings = SettingsOf<typeof PBS_SETTINGS>;
