// The settings that `run`, `watch` and their twins in the library share.
import { BOOLEAN, time } from "../../base/settings/kinds.js";
import { setting } from "../../base/settings/setting.js";
import { spellMilliseconds } from "../../base/units.js";
import { MAX_INTERVAL_MS, MIN_INTERVAL_MS } from "./watch.js";

export const SAMPLING_SETTINGS = {
  /** A fixed time between samples. Without it there is one every millisecond while memory moves, and fewer while it is still. */
  intervalMs: setting(time(MIN_INTERVAL_MS, MAX_INTERVAL_MS), {
    default: undefined,
    defaultHelp: "1ms while memory moves, with rests that lose no peak",
    flag: "--interval <time>",
    help: `a fixed time between samples, from ${spellMilliseconds(MIN_INTERVAL_MS)} to ${spellMilliseconds(MAX_INTERVAL_MS)}`,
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
