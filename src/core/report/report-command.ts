import { statSync } from "node:fs";
import { extname } from "node:path";
import { type Command, Option } from "commander";
import { newCommand, withExamples } from "../../base/command-line/arguments.js";
import { type Console, complain, wantsColour } from "../../base/command-line/console.js";
import { keepHeapSmall } from "../../base/command-line/heap.js";
import { errnoName } from "../../base/errors.js";
import { printable, toJson } from "../../base/printable.js";
import type { Series } from "../recording/series.js";
import { SERIES_HEADER, seriesCsv, summaryCsv } from "./csv.js";
import { type ChartedPart, charted, formatHtml, timelineFor } from "./html/document.js";
import { readInput, readSummary } from "./input.js";
import { merge, type Part } from "./merge.js";
import { formatMerged } from "./merged-table.js";
import { identityOf, OutputFile } from "./output-file.js";
import { perfettoTrace } from "./perfetto.js";
import { formatTable } from "./table.js";

const FORMATS = ["text", "json", "html", "csv", "perfetto"] as const;
type Format = (typeof FORMATS)[number];

interface Flags {
  format?: Format;
  output: string;
  series?: boolean;
  json?: boolean;
}

export function define(console: Console): Command {
  const command = newCommand("report", console)
    .description("show recordings or summaries; several are merged, as the nodes or ranks of one job")
    .argument("<file...>", 'from --record or --summary; "-" is standard input')
    .addOption(new Option("--format <format>", "by default text, or what the output's name ends in").choices(FORMATS))
    .option("-o, --output <file>", "where to write", "-")
    .option("--series", "as CSV, a row for each bucket of time and not for each phase")
    .addOption(new Option("--json", "print one line of JSON").conflicts("format"));
  return withExamples(command, "jobgauge report job.jgr", "jobgauge report rank-*.jgr --output ranks.html").action(
    (files: string[], flags: Flags) =>
      report(files, { ...flags, format: checkedFormat(files, flags, command) }, console),
  );
}

/** Has `command` refuse what does not go together. */
function checkedFormat(files: string[], flags: Flags, command: Command): Format {
  const implied = flags.json
    ? "json"
    : flags.series
      ? "csv"
      : FORMATS.find((name) => extname(flags.output) === `.${name}`);
  const format = flags.format ?? implied ?? "text";
  if (flags.series && format !== "csv") command.error("--series is only for --format csv");

  const seen = new Set<string | null>();
  for (const file of files) {
    const identity = file === "-" ? file : identityOf(file);
    if (identity !== null && seen.has(identity)) command.error(`${printable(file)} is given twice`);
    seen.add(identity);
    const isStream = file === "-" || statSync(file, { throwIfNoEntry: false })?.isFIFO();
    if (isStream && (flags.series || format === "perfetto")) {
      command.error(`this format reads its input twice, so ${printable(file)} must be a file and not a pipe`);
    }
  }
  const output = identityOf(flags.output);
  if (output !== null && seen.has(output)) command.error(`--output would replace the input ${printable(flags.output)}`);
  return format;
}

async function* seriesIn({ file }: Part): AsyncGenerator<Series> {
  for await (const event of readInput(file)) if (event.type === "series") yield event.series;
}

async function* allSeriesCsv(parts: Part[]): AsyncGenerator<string> {
  yield SERIES_HEADER;
  for (const part of parts) for await (const series of seriesIn(part)) yield seriesCsv(part.file, series);
}

async function readPart(file: string, chartsAmong: number | null, console: Console): Promise<ChartedPart> {
  const timeline = chartsAmong === null ? null : timelineFor(chartsAmong);
  const summary = await readSummary(file, (event) => {
    if (event.type === "warning") complain(console, `warning: ${printable(event.message)}`);
    if (event.type === "series") timeline?.addSeries(event.series);
    if (event.type === "detail") timeline?.addDetail(event.samples);
  });
  return timeline ? charted({ file, summary }, timeline, chartsAmong ?? 1) : { file, summary, points: [] };
}

function render(
  charts: ChartedPart[],
  { format, series, json }: Flags,
  colour: boolean,
): Iterable<string> | AsyncIterable<string> {
  if (format === "html") return [formatHtml(charts)];
  const parts = charts.map(({ file, summary }) => ({ file, summary }));
  if (format === "csv") return series ? allSeriesCsv(parts) : summaryCsv(parts);
  if (format === "perfetto") return perfettoTrace(parts, seriesIn);
  const only = parts.length === 1 ? parts[0]?.summary : undefined;
  if (format === "json") return [`${toJson(only ?? merge(parts), json ? undefined : 2)}\n`];
  return [only ? formatTable(only, colour) : formatMerged(merge(parts), colour)];
}

async function report(files: string[], flags: Flags, console: Console): Promise<void> {
  keepHeapSmall();
  const output = new OutputFile("--output", flags.output, console, process.pid);
  // All are read before the output is touched, so that a bad input loses nothing.
  const parts: ChartedPart[] = [];
  for (const file of files) parts.push(await readPart(file, flags.format === "html" ? files.length : null, console));
  try {
    await output.write(render(parts, flags, output.sharedFd !== null && wantsColour(output.sharedFd)));
  } catch (error) {
    // The reader has had enough, as after `| head`.
    if (!(error instanceof Error && errnoName(error.cause) === "EPIPE")) throw error;
  }
}
