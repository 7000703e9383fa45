import { printable } from "../../base/printable.js";
import { countOf } from "../../base/units.js";
import type { Merged } from "./merge.js";
import { describeMerged, mergedFacts, partRows, phaseRows } from "./merged-rows.js";
import { describeOom } from "./sentences.js";
import { formatOom, labelled, MOST_ROWS, section, tableLines } from "./table.js";
import { palette } from "./terminal.js";

const MOST_POST_MORTEMS = 3;

export function formatMerged(merged: Merged, colour: boolean): string {
  const paint = palette(colour);
  const ranOut = merged.parts.filter(({ summary }) => describeOom(summary) !== null);
  const postMortems = ranOut
    .slice(0, MOST_POST_MORTEMS)
    .map(({ file, summary }) => formatOom(summary, paint, `${printable(file)}: `));
  const others = ranOut.length - postMortems.length;
  if (others > 0) postMortems.push(`${paint.alarm(`jobgauge: ${countOf(others, "more part")} ran out too.`)}\n\n`);

  return (
    postMortems.join("") +
    section(`${paint.bold("jobgauge:")} ${describeMerged(merged)}`, [
      ...tableLines(partRows(merged), paint),
      ...tableLines(phaseRows(merged, MOST_ROWS), paint),
      ...mergedFacts(merged).map(([label, text]) => labelled(paint, label, text)),
    ])
  );
}
