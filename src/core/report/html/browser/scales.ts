// How the axes count and are labelled.

const MEMORY_UNITS = ["KiB", "MiB", "GiB", "TiB"];

export const MEMORY_STEPS = Array.from({ length: 40 }, (_, power) => 2 ** power);

const SHORT_STEPS = [1e-5, 1e-4, 1e-3, 0.01, 0.1, 1].flatMap((step) => [step, 2 * step, 5 * step]);
const MINUTE_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10_080, 43_200];
export const TIME_STEPS = [...SHORT_STEPS, 10, 15, 30, ...MINUTE_STEPS.map((minutes) => 60 * minutes)];

export function memoryLabel(KiB: number): string {
  if (KiB === 0) return "0";
  const power = Math.min(Math.max(Math.floor(Math.log2(KiB) / 10), 0), MEMORY_UNITS.length - 1);
  return `${Number((KiB / 1024 ** power).toPrecision(4))} ${MEMORY_UNITS[power]}`;
}

/** Spells a time as exactly as `step` calls for: "1.25 s", or "0:01:05.5" where times go up to a minute or more. */
export function timeLabel(seconds: number, step: number, longest: number): string {
  const digits = Math.min(Math.max(Math.ceil(-Math.log10(step) - 1e-9), 0), 6);
  const time = Number(seconds.toFixed(digits));
  if (longest < 60) return `${time.toFixed(digits)} s`;
  const minutes = String(Math.floor(time / 60) % 60).padStart(2, "0");
  const rest = (time % 60).toFixed(digits).padStart(digits > 0 ? digits + 3 : 2, "0");
  return `${Math.floor(time / 3600)}:${minutes}:${rest}`;
}
