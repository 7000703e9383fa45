// The settings that `run`, `watch` and their twins in the library share.
import { BOOLEAN, time } from "../../base/settings/kinds.js";
import { setting } from "../../base/settings/setting.js";
import { spellMilliseconds } from "../../base/units.js";
import { DEFAULT_INTERVAL_MS, MAX_INTERVAL_MS, MIN_INTERVAL_MS } from "./watch.js";

export const SAMPLING_SETTINGS = {
  /** The time between samples. */
  intervalMs: setting(time(MIN_INTERVAL_MS, MAX_INTERVAL_MS), {
    default: DEFAULT_INTERVAL_MS,
    flag: "--interval <time>",
    help: `time between samples, from ${spellMilliseconds(MIN_INTERVAL_MS)} to ${spellMilliseconds(MAX_INTERVAL_MS)}`,
  }),
  /** Whether to read the node's energy counters. */
  energy: setting(BOOLEAN, {
    default: true,
    flag: "--no-energy",
    help: "read no energy counters",
  }),
  /** Whether to read the node's GPUs, their energy included. */
  gpu: setting(BOOLEAN, { default: true, flag: "--no-gpu", help: "do not read GPUs, or load their driver" }),
};
