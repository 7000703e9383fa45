// Whether a need follows the size of the input, and a curve that lies above every run if it does.

export type Point = [inputBytes: number, need: number];

/** The need is `base + factor * max(inputBytes, leastInputBytes) ** power`. */
export interface Curve {
  base: number;
  factor: number;
  power: number;
  leastInputBytes: number;
}

/** A need is "unknown" if the runs are too few or too alike to tell. */
export type Trend = { kind: "follows"; curve: Curve } | { kind: "constant" | "unknown" };

/** The largest input must be this many times the smallest. */
const LEAST_SPAN = 1.3;
/** Student's t at 95%, for three, four and five points. Beyond that it is under 3. */
const CRITICAL_T = [12.7, 4.3, 3.2];
const STEEPER_POWERS = [1.5, 2];

export function needAt({ base, factor, power, leastInputBytes }: Curve, inputBytes: number): number {
  return base + factor * Math.max(inputBytes, leastInputBytes) ** power;
}

/** Fits by least squares. `unexplained` is the share of the variance that is left. */
function fit(points: Point[], power: number): { factor: number; power: number; unexplained: number } {
  const mean = (of: (point: Point) => number): number =>
    points.reduce((sum, point) => sum + of(point), 0) / points.length;
  const [meanX, meanY] = [mean(([x]) => x ** power), mean(([, y]) => y)];
  const covariance = mean(([x, y]) => (x ** power - meanX) * (y - meanY));
  const factor = covariance / mean(([x]) => (x ** power - meanX) ** 2);
  return { factor, power, unexplained: Math.max(1 - (factor * covariance) / mean(([, y]) => (y - meanY) ** 2), 0) };
}

/**
 * `floors` take no part in the fit, but the curve is raised to cover them. A rise over all the inputs is no rise
 * if it is at most `noise`, or `leastShare` of the highest need.
 */
export function trendOf(points: Point[], floors: Point[], noise: number, leastShare: number): Trend {
  const sizes = points.map(([x]) => x);
  const [least, most] = [Math.min(...sizes), Math.max(...sizes)];
  if (points.length < 3 || most < LEAST_SPAN * least) return { kind: "unknown" };

  let best = fit(points, 1);
  const highest = Math.max(...points.map(([, y]) => y));
  if (best.factor * (most - least) <= Math.max(leastShare * highest, noise)) return { kind: "constant" };
  for (const steeper of points.length > 3 ? STEEPER_POWERS.map((power) => fit(points, power)) : []) {
    // The first test keeps a line that is bent only by rounding.
    if (best.unexplained > 0.005 && steeper.unexplained < best.unexplained / 3) best = steeper;
  }
  const { factor, power, unexplained } = best;
  const t = Math.sqrt(((points.length - 2) * (1 - unexplained)) / unexplained);
  if (t < (CRITICAL_T[points.length - 3] ?? 3)) return { kind: "unknown" };

  const curve = { base: 0, factor, power, leastInputBytes: least };
  const base = Math.max(...[...points, ...floors].map(([x, y]) => y - needAt(curve, x)));
  return { kind: "follows", curve: { ...curve, base } };
}
