// The times that `jobs --since` and `--until` take.
//
//   7d                        so long ago
//   2026-01-31                a day, in the reader's own time zone
//   2026-01-31T09:30[:15]     with a space or a T, and perhaps Z or +01:00
import { parseMilliseconds } from "../../base/units.js";

const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/i;

/** A day with no time stands for its start, or for its end. Throws an error that says what was expected. */
export function parseMoment(text: string, edge: "start" | "end", nowMs = Date.now()): number {
  const [, day, time, zone = ""] = DATE.exec(text.trim()) ?? [];
  try {
    if (day === undefined) return nowMs - parseMilliseconds(text);
    const moment = new Date(`${day}T${time ?? (edge === "start" ? "00:00" : "24:00")}${zone}`);
    // JavaScript would take the 30th of February for a day in March.
    if (new Date(day).toISOString().startsWith(day) && !Number.isNaN(moment.getTime())) return moment.getTime();
  } catch {
    // The message below covers both forms.
  }
  throw new Error(
    `expected a date such as 2026-01-31 or 2026-01-31T09:30, or a time ago such as 7d, but got "${text}"`,
  );
}
