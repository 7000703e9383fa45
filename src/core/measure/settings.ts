// The settings of `run` and of the library's `measure`.
import { oneOf, size, whole } from "../../base/settings/kinds.js";
import { setting } from "../../base/settings/setting.js";
import { MiB } from "../../base/units.js";
import { SAMPLING_SETTINGS } from "../sampling/settings.js";
import { SCOPES } from "../sampling/summary.js";

const SCOPE = oneOf(SCOPES);

export const RUN_SETTINGS = {
  ...SAMPLING_SETTINGS,
  /** Insist on this scope, and fail if it cannot be had. */
  scope: setting(SCOPE, {
    default: undefined,
    flag: "--scope <scope>",
    help: `what to measure: ${SCOPE.expected}`,
    defaultHelp: "the first that works",
  }),
  /** Have the kernel kill the command if it needs more. This needs the `command` scope. */
  memoryLimitBytes: setting(whole(size(MiB)), {
    default: undefined,
    flag: "--memory-limit <size>",
    help: "have the kernel kill the command if it needs more (command scope only)",
  }),
};
