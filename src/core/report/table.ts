import { abbreviated, printable } from "../../base/printable.js";
import { countOf } from "../../base/units.js";
import { spellingsOf } from "../advice/spelling.js";
import { heaviest } from "../sampling/phase-archive.js";
import type { Phase, Summary } from "../sampling/summary.js";
import { gpuFacts } from "./gpu-lines.js";
import { depthAmong } from "./phase-order.js";
import { describePostMortem, LOWER_BOUND } from "./post-mortem.js";
import { programRows, programsThatMatter } from "./program-rows.js";
import { balanceFacts, nodeRows, rankRows } from "./rank-rows.js";
import * as say from "./sentences.js";
import { alignColumns, type Palette, palette, sparkline } from "./terminal.js";

export const MOST_ROWS = 12;

export function labelled(paint: Palette, label: string, text: string): string {
  return `${paint.dim(label.padEnd(9))}${text}`;
}

/** Gives a heading, and lines indented beneath it. */
export function section(heading: string, lines: string[]): string {
  return [heading, ...lines.map((line) => line && `  ${line}`), ""].join("\n");
}

/** Gives the lines of a table whose first row is its headings, and a blank line. A table with no row has none. */
export function tableLines(rows: string[][], paint: Palette): string[] {
  const [header, ...lines] = alignColumns(rows);
  return header === undefined ? [] : [paint.dim(header), ...lines, ""];
}

/** Gives the post-mortem, or nothing unless memory ran out. `where` says which of several parts this is. */
export function formatOom(summary: Summary, paint: Palette, where = ""): string {
  const oom = say.describeOom(summary);
  if (oom === null) return "";
  const details = describePostMortem(summary);
  const lines = details.map(([label, text]) => labelled(paint, label, text));
  return section(paint.alarm(`jobgauge: ${where}${oom}`), [...lines, LOWER_BOUND, ""]);
}

function phaseLabel(phase: Phase, shown: Phase[]): string {
  const indent = "  ".repeat(Math.min(depthAmong(shown, phase), 6));
  return `${indent}${abbreviated(phase.name, 48)}${phase.oom?.kills ? "  (OOM)" : ""}`;
}

/** Gives what a person reads at the end of a job. `phaseCount` is for a summary that lists only its heaviest phases. */
export function formatTable(summary: Summary, colour: boolean, phaseCount = summary.phases.length): string {
  const paint = palette(colour);
  const shown = heaviest(summary.phases, MOST_ROWS);
  const hidden = phaseCount - shown.length;
  const { headings, cells } = say.columnsFor(summary);
  const [header = "", ...rows] = alignColumns([
    [...headings, shown.length > 0 ? "phase" : ""],
    ...shown.map((phase) => [...cells(phase), phaseLabel(phase, shown)]),
    ...(hidden > 0 ? [[...headings.map(() => ""), `… and ${countOf(hidden, "more phase")}, none heavier`]] : []),
    [...cells(summary), summary.jobNodes ? "total on this host" : "total"],
  ]);
  const total = rows.pop() ?? "";
  const notable = say.describeNotable(summary);
  // Marks say better than programs do what a job was doing.
  const programs = programRows(shown.length > 0 ? [] : programsThatMatter(summary));
  const below = [programs, nodeRows(summary, MOST_ROWS), rankRows(summary, MOST_ROWS)];
  const ofThisHost = [
    labelled(paint, "needed", `${paint.accent(sparkline(summary.outlineBytes))}  ${say.describePeak(summary)}`),
    labelled(paint, "cpu", say.describeCpu(summary)),
  ];
  const [request = "", ...otherRequests] = spellingsOf(summary);

  const table = section(`${paint.bold("jobgauge:")} ${say.describeRun(summary)}`, [
    paint.dim(header),
    ...rows,
    paint.bold(total),
    "",
    ...below.flatMap((each) => tableLines(each, paint)),
    // On a login node, this host has only the scheduler's client.
    ...(summary.jobNodes && summary.source.scope !== "job" ? [] : ofThisHost),
    ...[...balanceFacts(summary), ...gpuFacts(summary)].map(([label, text]) => labelled(paint, label, text)),
    ...(summary.energy ? [labelled(paint, "energy", say.describeEnergy(summary))] : []),
    ...(notable === null ? [] : [labelled(paint, "also", notable)]),
    labelled(paint, "request", `${paint.bold(request)}  ${paint.dim(say.describeMargin(summary))}`),
    ...otherRequests.map((other) => labelled(paint, "", paint.bold(other))),
    ...summary.findings.map((finding) => labelled(paint, "finding", printable(finding))),
    ...say.allNotes(summary).map((note) => labelled(paint, "note", note)),
  ]);
  return formatOom(summary, paint) + table;
}
