import { JobgaugeError } from "./errors.js";

export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

const QUANTITY = /^(\d+\.?\d*|\.\d+)\s*([a-z\u00b5\u03bc]*)$/;

function parseQuantity(text: string, scaleOf: (unit: string) => number | undefined): number | undefined {
  const [, amount, unit = ""] = QUANTITY.exec(text.trim().toLowerCase()) ?? [];
  const scale = scaleOf(unit);
  return amount === undefined || scale === undefined ? undefined : Number(amount) * scale;
}

/** Sizes are binary however they are spelt, as schedulers have it: 200M, 1.5GiB, 512mb. */
export function parseBytes(text: string): number {
  const bytes = parseQuantity(text, (unit) => {
    if (unit === "" || unit === "b") return 1;
    return /^[kmgtp](i?b|i)?$/.test(unit) ? KiB ** ("kmgtp".indexOf(unit.charAt(0)) + 1) : undefined;
  });
  if (bytes !== undefined && bytes <= Number.MAX_SAFE_INTEGER) return Math.round(bytes);
  throw new JobgaugeError("BAD_OPTION", `expected a size such as 200M or 1.5GiB, but got "${text}"`);
}

const MS_PER_UNIT = new Map([
  ["us", 0.001],
  ["µs", 0.001],
  ["μs", 0.001],
  ["ms", 1],
  ["s", SECOND_MS],
  ["m", MINUTE_MS],
  ["min", MINUTE_MS],
  ["h", HOUR_MS],
  ["d", DAY_MS],
]);

/** A time needs its unit, because a bare 5 is milliseconds to one reader and seconds to another. */
export function parseMilliseconds(text: string): number {
  const ms = parseQuantity(text, (unit) => MS_PER_UNIT.get(unit));
  if (ms !== undefined && Number.isFinite(ms)) return ms;
  throw new JobgaugeError("BAD_OPTION", `expected a time with its unit, such as 500us, 1ms or 12h, but got "${text}"`);
}

/** Reads "5%" as 0.05. */
export function parseShare(text: string): number {
  const percent = /%\s*$/.test(text)
    ? parseQuantity(text.replace(/%\s*$/, ""), (unit) => (unit ? undefined : 1))
    : undefined;
  if (percent !== undefined && Number.isFinite(percent)) return percent / 100;
  throw new JobgaugeError("BAD_OPTION", `expected a share such as 10%, but got "${text}"`);
}

/** Reads a whole number in plain digits, and gives NaN for anything else. */
export function parseCount(text: string): number {
  return /^\s*\d+\s*$/.test(text) ? Number(text) : Number.NaN;
}

// The "spell" functions write a value exactly, as it would be typed. The "format" functions round it for a reader.

export function spellBytes(bytes: number): string {
  const power = [5, 4, 3, 2, 1].find((each) => bytes > 0 && bytes % KiB ** each === 0) ?? 0;
  return `${bytes / KiB ** power}${"KMGTP".charAt(power - 1)}`;
}

export function spellMilliseconds(ms: number): string {
  if (ms === 0) return "0s";
  const fits = ([unit, scale]: [string, number]): boolean => unit !== "min" && scale >= 1 && ms % scale === 0;
  const [unit, scale] = [...MS_PER_UNIT].findLast(fits) ?? [];
  return scale === undefined ? `${ms * 1000}us` : `${ms / scale}${unit}`;
}

export function spellShare(share: number): string {
  return `${Number((share * 100).toPrecision(12))}%`;
}

function threeDigits(value: number): string {
  if (value >= 99.95) return value.toFixed(0);
  return value.toFixed(value >= 9.995 ? 1 : 2);
}

export function formatBytes(bytes: number): string {
  if (Math.abs(bytes) < 1023.5 * KiB) return `${Math.round(bytes / KiB)} KiB`;
  const sign = bytes < 0 ? "-" : "";
  let value = Math.abs(bytes) / MiB;
  for (const unit of ["MiB", "GiB"]) {
    if (value < 1023.5) return `${sign}${threeDigits(value)} ${unit}`;
    value /= KiB;
  }
  return `${sign}${threeDigits(value)} TiB`;
}

export function formatSeconds(seconds: number): string {
  if (seconds === 0) return "0 s";
  if (seconds < 0.0009995) return `${Math.round(seconds * 1e6)} us`;
  if (seconds < 0.9995) return `${(seconds * 1000).toFixed(seconds < 0.00995 ? 1 : 0)} ms`;
  if (seconds < 59.95) return `${threeDigits(seconds)} s`;
  const whole = Math.round(seconds);
  const two = (value: number): string => String(Math.floor(value)).padStart(2, "0");
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${two(whole % 60)}s`;
  return `${Math.floor(whole / 3600)}h ${two((whole / 60) % 60)}m`;
}

export function formatJoules(joules: number): string {
  if (joules < 999.5) return `${threeDigits(joules)} J`;
  return joules < 360_000 ? `${threeDigits(joules / 1000)} kJ` : `${threeDigits(joules / 3_600_000)} kWh`;
}

export function formatPercent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** Writes a count with its noun, as in "1 phase" or "1,000 phases". */
export function countOf(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

export function formatCount(count: number): string {
  // toLocaleString is avoided, because its first call loads megabytes of locale data.
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}
