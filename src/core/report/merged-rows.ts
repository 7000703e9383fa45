// What the terminal and the page both say about several parts. The last cell of a row is free text.
import { abbreviated, printable } from "../../base/printable.js";
import { countOf, formatBytes, formatSeconds } from "../../base/units.js";
import { isOneTask } from "../advice/evidence.js";
import { fullestOf } from "../advice/for-all.js";
import { spellRequest } from "../advice/spelling.js";
import { areOfArray, type Merged, type Part, type Spread } from "./merge.js";
import * as say from "./sentences.js";

export function describeMerged({ parts }: Merged): string {
  const jobs = new Set(parts.map(({ summary }) => say.describeJob(summary)));
  const hosts = new Set(parts.map(({ summary }) => summary.host));
  const [job] = jobs;
  const ofJob = jobs.size === 1 && job ? ` of ${job}` : "";
  return `${countOf(parts.length, "part")}${ofJob}, on ${countOf(hosts.size, "host")}`;
}

export function describePart({ file, summary }: Part): string {
  const remarks = [
    file !== summary.host && printable(summary.host),
    summary.exit && summary.exit.code !== 0 && say.describeExit(summary.exit),
    summary.oom?.kills && "OOM",
    !summary.complete && "incomplete",
  ];
  const text = remarks.filter(Boolean).join(", ");
  return text === "" ? printable(file) : `${printable(file)} (${text})`;
}

export function partRows({ parts }: Merged): string[][] {
  const { headings, cells } = say.columnsFor(...parts.map(({ summary }) => summary));
  return [[...headings, "part"], ...parts.map((part) => [...cells(part.summary), describePart(part)])];
}

const ABOUT_IMBALANCE =
  "Imbalance is the highest over the mean. Peaks came at different instants, and are not added up.";

const times = ({ imbalance }: Spread): string => `${imbalance.toFixed(2)}x`;

/** Gives rows for the `most` phases that needed most. */
export function phaseRows({ phases, parts }: Merged, most: number): string[][] {
  const byPeak = phases.toSorted((a, b) => b.peakNeededBytes.highest - a.peakNeededBytes.highest);
  const shown = new Set(byPeak.slice(0, most));
  const rows = phases
    .filter((phase) => shown.has(phase))
    .map(({ name, partCount, peakNeededBytes, wallSeconds }) => [
      formatSeconds(wallSeconds.highest),
      times(wallSeconds),
      formatBytes(peakNeededBytes.highest),
      times(peakNeededBytes),
      `${abbreviated(name, 48)}${partCount < parts.length ? `  (in ${partCount} of ${parts.length})` : ""}`,
    ]);
  const hidden = phases.length - shown.size;
  if (hidden > 0) rows.push(["", "", "", "", `… and ${countOf(hidden, "more phase")}, none heavier`]);
  const table = rows.length === 0 ? [] : [["longest", "imbalance", "most needed", "imbalance", "phase"], ...rows];
  return areOfArray(parts) ? table.map((row) => row.filter((_, column) => column % 2 === 0)) : table;
}

export function mergedFacts(merged: Merged): [label: string, text: string][] {
  const isArray = areOfArray(merged.parts);
  const spread = (figure: Spread | null, format: (value: number) => string): string =>
    figure
      ? `${format(figure.lowest)} to ${format(figure.highest)}${isArray ? "" : `, imbalance ${times(figure)}`}; most in ${printable(figure.file)}`
      : say.UNAVAILABLE;
  const summary = { ...fullestOf(merged.parts.map((part) => part.summary)), request: merged.request };
  return [
    ["needed", spread(merged.peakNeededBytes, formatBytes)],
    ["cpu", spread(merged.cpuSeconds, formatSeconds)],
    ["wall", spread(merged.wallSeconds, formatSeconds)],
    ["request", `${spellRequest(summary)}  ${isOneTask(summary) ? "" : "for each: "}${say.describeMargin(summary)}`],
    ...[...(isArray ? [] : [ABOUT_IMBALANCE]), ...merged.request.reasons.map(printable), ...merged.notes].map(
      (note): [string, string] => ["note", note],
    ),
  ];
}
