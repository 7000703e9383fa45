import { BOOLEAN, FUNCTION, type Rule } from "../base/settings/check-options.js";
import { MAX_INTERVAL_MS, MIN_INTERVAL_MS } from "../core/sampling/watch.js";

/** The options that `measure` and `watch` share. */
export const SAMPLING_RULES = {
  intervalMs: {
    expected: `a number from ${MIN_INTERVAL_MS} to ${MAX_INTERVAL_MS}`,
    accepts: (value) => typeof value === "number" && value >= MIN_INTERVAL_MS && value <= MAX_INTERVAL_MS,
  },
  energy: BOOLEAN,
  onSamples: FUNCTION,
  signal: { expected: "an AbortSignal", accepts: (value) => value instanceof AbortSignal },
} satisfies Record<string, Rule>;
