import { readFileSync } from "node:fs";
import { pageScriptPath, pageStylePath } from "../../../base/package-files.js";
import type { Slice } from "../../sampling/slices.js";
import { merge, type Part } from "../merge.js";
import { describeMerged, describePart } from "../merged-rows.js";
import { describeOom, describeRun } from "../sentences.js";
import { overlayOf } from "./chart.js";
import { html, type Markup } from "./markup.js";
import { mergedSection, partSection } from "./sections.js";
import { type Point, Timeline } from "./timeline.js";

/** All parts together get this many points, besides their last seconds. That keeps a page under a megabyte or so. */
const MOST_POINTS = 20_000;
/** With more parts than this, only those that ran out of memory are unfolded. */
const MOST_UNFOLDED = 4;

export interface ChartedPart extends Part {
  points: Point[];
  slices?: Slice[];
  /** This is given for a summary that lists only its heaviest phases. */
  phaseCount?: number;
}

export function timelineFor(partCount: number): Timeline {
  return new Timeline(Math.max(Math.floor(MOST_POINTS / partCount), 256));
}

export function charted(part: Part, timeline: Timeline, partCount: number): ChartedPart {
  return {
    ...part,
    points: timeline.detailedPoints(part.summary, partCount <= MOST_UNFOLDED),
    slices: timeline.slices.list(),
  };
}

function content(parts: ChartedPart[]): { title: string; body: Markup } {
  const [only] = parts;
  if (only && parts.length === 1) return { title: describeRun(only.summary), body: partSection(only.summary, only) };
  const merged = merge(parts);
  const sections = parts.map((part) => {
    const isUnfolded = parts.length <= MOST_UNFOLDED || describeOom(part.summary) !== null;
    const section = partSection(part.summary, parts.length <= MOST_UNFOLDED ? part : { points: part.points });
    return html`<details${isUnfolded && " open"}><summary>${describePart(part)}</summary>${section}</details>\n`;
  });
  return { title: describeMerged(merged), body: html`${mergedSection(merged, overlayOf(parts))}${sections}` };
}

/** Gives one file that fetches nothing. Its policy lets no script run but our own, whatever a name holds. */
export function formatHtml(parts: ChartedPart[]): string {
  const script = { source: readFileSync(pageScriptPath, "utf8") };
  const style = { source: readFileSync(pageStylePath, "utf8") };
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256").update(script.source).digest("base64");
  const { title, body } = content(parts);
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-${hash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>jobgauge: ${title}</title>
<style>${style}</style>
</head>
<body>
<h1><span>jobgauge</span> ${title}</h1>
${body}
<script>${script}</script>
</body>
</html>
`.source;
}
