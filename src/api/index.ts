// The package's main export. All of it must keep working in every later release, so it is kept small.
export type { Samples } from "../native/types.js";
export type { Figures, Phase, PostMortem, Scope, Summary } from "../sampling/summary.js";
export { type ErrorCode, JobgaugeError } from "../support/errors.js";
export { AbortError, type MeasureOptions, measure } from "./measure.js";
export { type Gauge, type WatchOptions, watch } from "./watch.js";
