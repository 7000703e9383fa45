import { AGENT_SETTINGS } from "../agent/settings.js";
import type { SettingsTable } from "../base/settings/setting.js";
import { PBS_SETTINGS } from "../clients/pbs/settings.js";
import { POWER_SETTINGS } from "../cray/hook/settings.js";
import { CRAY_SETTINGS } from "../cray/settings.js";
import { GUARD_SETTINGS } from "../rescue/guard/settings.js";
import { MAIL_SETTINGS } from "../rescue/mail-settings.js";
import { DAEMON_SETTINGS, POLICY_SETTINGS } from "../rescue/pbs-policy/settings.js";

/** The features that share the configuration file. A TOML table that none of them uses is a misspelt one. */
export const CONFIG_TABLES: SettingsTable[] = [
  AGENT_SETTINGS,
  GUARD_SETTINGS,
  MAIL_SETTINGS,
  PBS_SETTINGS,
  POLICY_SETTINGS,
  DAEMON_SETTINGS,
  CRAY_SETTINGS,
  POWER_SETTINGS,
];
