import { abbreviated } from "../../base/printable.js";
import { formatBytes, formatSeconds } from "../../base/units.js";
import type { Tally } from "./by-name.js";
import type { Change, Comparison } from "./compare.js";
import { UNAVAILABLE } from "./sentences.js";
import { labelled, section } from "./table.js";
import { alignColumns, palette } from "./terminal.js";

function percentChange(before: number, after: number): string {
  if (before === after) return "0%";
  if (before === 0 || after / before >= 100) return ">100x";
  if (after / before >= 10) return `${Math.round(after / before)}x`;
  const percent = Math.round((after / before - 1) * 100);
  return `${percent > 0 ? "+" : ""}${percent}%`;
}

function row({ phase, before, after, regressed }: Change): string[] {
  const cells = (figure: keyof Tally, format: (value: number) => string): string[] => {
    const [was, is] = [before?.[figure], after?.[figure]];
    const cell = (value: number | null | undefined): string =>
      value === undefined ? "-" : value === null ? UNAVAILABLE : format(value);
    return [cell(was), cell(is), typeof was === "number" && typeof is === "number" ? percentChange(was, is) : ""];
  };
  const remark = regressed ? "  (too much more)" : !before ? "  (new)" : !after ? "  (gone)" : "";
  return [
    ...cells("peakNeededBytes", formatBytes),
    ...cells("wallSeconds", formatSeconds).slice(1),
    ...cells("cpuSeconds", formatSeconds).slice(1),
    `${phase === null ? "total" : abbreviated(phase, 48)}${remark}`,
  ];
}

export function formatComparison(title: string, { changes, doubts, notes }: Comparison, colour: boolean): string {
  const paint = palette(colour);
  const headings = ["needed was", "needed", "change", "wall", "change", "cpu", "change", "phase"];
  const [header = "", ...lines] = alignColumns([headings, ...changes.map(row)]);
  const remarks = [...doubts, ...notes].map((note) => labelled(paint, "note", note));
  return section(`${paint.bold("jobgauge:")} ${title}`, [
    paint.dim(header),
    ...lines.map((line, index) => (changes[index]?.regressed ? paint.alarm(line) : line)),
    ...(remarks.length > 0 ? ["", ...remarks] : []),
  ]);
}
