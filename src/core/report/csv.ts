import { printable } from "../../base/printable.js";
import { meanBusyShare, peakGpuBytes } from "../advice/gpus.js";
import { FIGURES } from "../figures/index.js";
import { valueOf } from "../figures/values.js";
import type { Series } from "../recording/series.js";
import type { Figures } from "../sampling/summary.js";
import type { Part } from "./merge.js";

export type Cell = string | number | boolean | null | undefined;

function cell(value: Cell): string {
  if (typeof value !== "string") return String(value ?? "");
  // A spreadsheet takes text that starts like this for a formula, even in quotes.
  const text = printable(value).replace(/^(?=\s*[=+\-@＝＋－＠])/, "'");
  // Where the comma is the decimal mark, a spreadsheet splits at semicolons.
  return /[",;]|^\s|\s$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function line(cells: Cell[]): string {
  return `${cells.map(cell).join(",")}\n`;
}

type Columns = Record<string, (figures: Figures) => Cell>;

function columnsOf(described: typeof FIGURES): Columns {
  return Object.fromEntries(described.map((figure) => [figure.column, (figures) => valueOf(figure, figures)]));
}

/** Scripts take columns by their place, so all but the first three described figures come last. */
const COLUMNS: Columns = {
  wall_seconds: (figures) => figures.wallSeconds,
  cpu_user_seconds: ({ cpu }) => cpu.userSeconds,
  cpu_system_seconds: ({ cpu }) => cpu.systemSeconds,
  peak_needed_bytes: ({ memory }) => memory.peakNeededBytes,
  peak_charged_bytes: ({ memory }) => memory.peakChargedBytes,
  charged_exact: ({ memory }) => memory.chargedExact,
  limit_bytes: ({ memory }) => memory.limitBytes,
  ...columnsOf(FIGURES.slice(0, 3)),
  oom_kills: ({ oom }) => oom?.kills,
  energy_joules: ({ energy }) => energy?.joules,
  energy_partial: ({ energy }) => energy?.partial,
  gpus: ({ gpus }) => gpus?.length,
  gpu_peak_bytes: ({ gpus }) => gpus && peakGpuBytes(gpus),
  gpu_busy_share: ({ gpus }) => gpus && meanBusyShare(gpus),
  ...columnsOf(FIGURES.slice(3)),
};

/** Gives a row for each phase, and one for the whole of each part. */
export function* summaryCsv(parts: Part[]): Generator<string> {
  yield line(["file", "host", "complete", "row", "phase_id", "phase", "start_seconds", ...Object.keys(COLUMNS)]);
  const cellsOf = (figures: Figures): Cell[] => Object.values(COLUMNS).map((select) => select(figures));
  for (const { file, summary } of parts) {
    const part = [file, summary.host, summary.complete];
    for (const phase of summary.phases) {
      yield line([...part, "phase", phase.id, phase.name, phase.startSeconds, ...cellsOf(phase)]);
    }
    yield line([...part, "total", null, null, 0, ...cellsOf(summary)]);
  }
}

const SERIES_COLUMNS = {
  seconds: "seconds",
  peak_needed_bytes: "peakNeededBytes",
  last_needed_bytes: "lastNeededBytes",
  peak_charged_bytes: "peakChargedBytes",
  last_charged_bytes: "lastChargedBytes",
  cpu_seconds: "cpuSeconds",
} as const;

export const SERIES_HEADER = line(["file", ...Object.keys(SERIES_COLUMNS)]);

export function seriesCsv(file: string, series: Series): string {
  const name = cell(file);
  const columns = Object.values(SERIES_COLUMNS).map((key) => series[key]);
  let text = "";
  for (let row = 0; row < series.seconds.length; row++) {
    text += `${name},${columns.map((column) => column?.[row] ?? "").join(",")}\n`;
  }
  return text;
}
