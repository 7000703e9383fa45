// The settings of `advise` and of the library's `advise`.
import { AGENT_SETTINGS } from "../agent/settings.js";
import { size, text } from "../base/settings/kinds.js";
import { setting } from "../base/settings/setting.js";

export const ADVISE_SETTINGS = {
  /** Take the runs from the agent's history: those of this array or job. */
  job: setting(
    text("a job's id", (ids) => ids.split(",").every((id) => id.trim() !== "")),
    {
      default: undefined,
      flag: "--job <id>",
      help: "take this array or job from the agent's history",
    },
  ),
  /** Take the runs from the agent's history: those of the jobs that have this name. */
  name: setting(text("a job's name"), {
    default: undefined,
    flag: "--name <name>",
    help: "take the jobs of this name from the agent's history",
  }),
  /** Advise for an input of this size. */
  inputBytes: setting(size(0), {
    default: undefined,
    flag: "--input-size <size>",
    help: 'advise for an input of this size, from runs that had "run --input"',
  }),
  /** The agent's state folder. */
  stateDir: AGENT_SETTINGS.stateDir,
};
