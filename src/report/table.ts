import type { Figures, Phase, Summary } from "../sampling/summary.js";
import { abbreviated, printable } from "../support/printable.js";
import { countOf, formatBytes, formatSeconds } from "../support/units.js";
import { alignColumns } from "./columns.js";
import { palette } from "./palette.js";
import { spellRequest } from "./request-spelling.js";
import * as say from "./sentences.js";

const MOST_ROWS = 12;
const BARS = "▁▂▃▄▅▆▇█";

export function sparkline(values: number[]): string {
  const highest = Math.max(...values, 1);
  return values.map((value) => BARS.charAt(Math.round((value / highest) * (BARS.length - 1)))).join("");
}

/** Those that needed most, in the order in which they ran. One with an OOM kill comes before any other. */
function heaviest(phases: Phase[]): Phase[] {
  const killed = (phase: Phase): number => Math.min(phase.oom?.kills ?? 0, 1);
  return phases
    .toSorted((a, b) => killed(b) - killed(a) || b.memory.peakNeededBytes - a.memory.peakNeededBytes)
    .slice(0, MOST_ROWS)
    .toSorted((a, b) => a.id - b.id);
}

function depthAmong(phases: Phase[], phase: Phase): number {
  // Starts and lengths are each rounded to a microsecond.
  const endOf = ({ startSeconds, wallSeconds }: Phase): number => startSeconds + wallSeconds;
  return phases.filter((other) => other.id < phase.id && endOf(other) + 2e-6 >= endOf(phase)).length;
}

function cells(figures: Figures, name: string): string[] {
  const { peakNeededBytes, peakChargedBytes, chargedExact } = figures.memory;
  const cpu = say.cpuSeconds(figures);
  return [
    formatSeconds(figures.wallSeconds),
    cpu === null ? say.UNAVAILABLE : formatSeconds(cpu),
    formatBytes(peakNeededBytes),
    peakChargedBytes === null ? say.UNAVAILABLE : `${chargedExact ? "" : "~"}${formatBytes(peakChargedBytes)}`,
    name,
  ];
}

function phaseRow(phase: Phase, shown: Phase[]): string[] {
  const indent = "  ".repeat(Math.min(depthAmong(shown, phase), 6));
  return cells(phase, `${indent}${abbreviated(phase.name, 48)}${phase.oom?.kills ? "  (OOM)" : ""}`);
}

/** What a person reads at the end of a job. */
export function formatTable(summary: Summary, colour: boolean): string {
  const paint = palette(colour);
  const shown = heaviest(summary.phases);
  const hidden = summary.phases.length - shown.length;
  const [header = "", ...rows] = alignColumns([
    ["wall", "cpu", "needed", "charged", shown.length > 0 ? "phase" : ""],
    ...shown.map((phase) => phaseRow(phase, shown)),
    ...(hidden > 0 ? [["", "", "", "", `… and ${countOf(hidden, "more phase")}, none heavier`]] : []),
    cells(summary, "total"),
  ]);
  const total = rows.pop() ?? "";

  const oom = say.describeOom(summary);
  const label = (text: string): string => paint.dim(text.padEnd(9));
  const notes = [say.describeShortfall(summary), ...summary.notes].filter((note) => note !== null);
  const body = [
    paint.dim(header),
    ...rows,
    paint.bold(total),
    "",
    `${label("needed")}${paint.accent(sparkline(summary.outlineBytes))}  ${say.describePeak(summary)}`,
    `${label("cpu")}${say.describeCpu(summary)}`,
    `${label("request")}${paint.bold(spellRequest(summary))}  ${paint.dim(say.describeMargin(summary))}`,
    ...notes.map((note) => `${label("note")}${printable(note)}`),
  ];
  return [
    ...(oom === null ? [] : [paint.alarm(`jobgauge: ${oom}`)]),
    `${paint.bold("jobgauge:")} ${say.describeRun(summary)}`,
    ...body.map((line) => line && `  ${line}`),
    "",
  ].join("\n");
}
