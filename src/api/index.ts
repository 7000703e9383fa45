// The package's main export. All of it must keep working in every later release, so it is kept small.
export type { Advice } from "../advise/advice.js";
export type { Samples } from "../base/addon/batch-types.js";
export { type ErrorCode, JobgaugeError } from "../base/errors.js";
export type { Figures, Gpu, Phase, PostMortem, Scope, Summary } from "../core/sampling/summary.js";
export { type AdviseOptions, advise } from "./advise.js";
export { AbortError, type MeasureOptions, measure } from "./measure.js";
export { type Gauge, type WatchOptions, watch } from "./watch.js";
