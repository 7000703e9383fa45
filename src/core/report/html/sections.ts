import { abbreviated, printable, toJson } from "../../../base/printable.js";
import { countOf, formatSeconds } from "../../../base/units.js";
import { spellRequest } from "../../advice/spelling.js";
import { heaviest } from "../../sampling/phase-archive.js";
import type { Slice } from "../../sampling/slices.js";
import type { Phase, Summary } from "../../sampling/summary.js";
import { gpuFacts } from "../gpu-lines.js";
import type { Merged } from "../merge.js";
import { mergedFacts, partRows, phaseRows } from "../merged-rows.js";
import { depthAmong } from "../phase-order.js";
import { describePostMortem, LOWER_BOUND } from "../post-mortem.js";
import { programRows } from "../program-rows.js";
import { balanceFacts, nodeRows, rankRows } from "../rank-rows.js";
import * as say from "../sentences.js";
import { chartOf } from "./chart.js";
import type { ChartData } from "./chart-data.js";
import { layersOf } from "./layers.js";
import { html, type Markup } from "./markup.js";
import type { Point } from "./timeline.js";

export const MOST_PHASES = 2000;

function facts(list: [label: string, text: string | Markup][]): Markup {
  return html`<dl>${list.map(([label, text]) => html`<dt>${label}</dt><dd>${text}</dd>`)}</dl>`;
}

/** The last cell is the row's name, and is shown first. */
function row(cells: string[], tag: "td" | "th"): Markup {
  return html`<tr>${[cells.at(-1) ?? "", ...cells.slice(0, -1)].map((cell) => html`<${tag}>${cell}</${tag}>`)}</tr>\n`;
}

function table([header, ...rows]: string[][]): Markup | null {
  if (!header) return null;
  return html`<table><thead>${row(header, "th")}</thead><tbody>${rows.map((cells) => row(cells, "td"))}</tbody></table>`;
}

function oomPanel(summary: Summary): Markup | null {
  const oom = say.describeOom(summary);
  if (oom === null) return null;
  // The chart shows the last seconds better than a sparkline can.
  const details = describePostMortem(summary).filter(([label]) => label !== "before");
  return html`<div class="oom"><h2>${oom}</h2>${facts(details)}<p>${LOWER_BOUND}</p></div>`;
}

function phaseTable(summary: Summary, shown: Phase[], phaseCount: number): Markup {
  const cells = (texts: string[]): Markup[] => texts.map((text) => html`<td>${text}</td>`);
  const columns = say.allColumnsFor(summary);
  const rows = shown.map((phase) => {
    const name = html`<button type="button" data-phase="${phase.id}">${abbreviated(phase.name, 200)}</button>`;
    return html`<tr><td class="depth-${Math.min(depthAmong(shown, phase), 4)}">${name}${
      phase.oom?.kills ? html` <b class="alarm">OOM</b>` : null
    }</td>${cells([formatSeconds(phase.startSeconds), ...columns.cells(phase)])}</tr>\n`;
  });
  const hidden = phaseCount - shown.length;
  return html`<table><thead>${row(["start", ...columns.headings, "phase"], "th")}</thead><tbody>${rows}${
    hidden > 0 &&
    html`<tr><td colspan="${columns.headings.length + 2}">&hellip; and ${countOf(hidden, "more phase")}, none heavier</td></tr>`
  }</tbody><tfoot>${row(["", ...columns.cells(summary), "total"], "td")}</tfoot></table>`;
}

function chart(data: ChartData): Markup {
  // Inside a script element only "<" can end the data.
  const json = { source: toJson(data).replaceAll("<", "\\u003c") };
  return html`<figure class="chart"><noscript>The chart needs JavaScript.</noscript><script type="application/json">${json}</script></figure>`;
}

interface Series {
  points: Point[];
  slices?: Slice[];
  phaseCount?: number;
}

export function partSection(
  summary: Summary,
  { points, slices = [], phaseCount = summary.phases.length }: Series,
): Markup {
  const shown = heaviest(summary.phases, MOST_PHASES);
  const started = `${summary.startedAt.replace("T", " ").replace(/\.\d+Z$/, " UTC")} on ${summary.host}`;
  return html`<section class="part">
${oomPanel(summary)}
${facts([
  ["request", html`<code>${spellRequest(summary)}</code> ${say.describeMargin(summary)}`],
  ["needed", say.describePeak(summary)],
  ["cpu", say.describeCpu(summary)],
  ...balanceFacts(summary),
  ...gpuFacts(summary),
  ...(summary.energy ? [["energy", say.describeEnergy(summary)] satisfies [string, string]] : []),
  ...summary.findings.map((finding): [string, string] => ["finding", printable(finding)]),
  ...(summary.command
    ? [["command", html`<code>${printable(summary.command.join(" "))}</code>`] satisfies [string, Markup]]
    : []),
  ["started", printable(started)],
  ...say.allNotes(summary).map((note): [string, string] => ["note", note]),
])}
${chart({ ...chartOf(summary, points, shown), ...layersOf(summary, slices) })}
${phaseTable(summary, shown, phaseCount)}
${table(programRows(summary.programs ?? []))}
${table(nodeRows(summary, MOST_PHASES))}
${table(rankRows(summary, MOST_PHASES))}
</section>`;
}

export function mergedSection(merged: Merged, overlay: ChartData): Markup {
  return html`<section class="merged">${facts(mergedFacts(merged))}${chart(overlay)}${table(partRows(merged))}${table(phaseRows(merged, MOST_PHASES))}</section>`;
}
