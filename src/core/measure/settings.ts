// The settings of `run` and of the library's `measure`.
import { listOf, oneOf, PATH, size, text, whole } from "../../base/settings/kinds.js";
import { setting } from "../../base/settings/setting.js";
import { MiB } from "../../base/units.js";
import { SAMPLING_SETTINGS } from "../sampling/settings.js";
import { SCOPES } from "../sampling/summary.js";

const SCOPE = oneOf(SCOPES);
const LABEL = text("a name of 1 to 256 characters", (name) => name !== "" && name.length <= 256);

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
  /** The kind of task that this is. `advise` groups runs by it. */
  label: setting(LABEL, {
    default: undefined,
    flag: "--label <name>",
    help: 'the kind of task, by which "jobgauge advise" groups runs',
  }),
  /** Files or folders whose total size is noted, so that `advise` can tell whether needs follow it. */
  inputs: setting(listOf("paths", PATH, PATH.read), {
    default: undefined,
    flag: "--input <file>",
    help: 'note the size of this file or folder, for "jobgauge advise"; it can be repeated',
  }),
};
