import { statSync } from "node:fs";
import { extname } from "node:path";
import { type Command, Option } from "commander";
import { newCommand, withExamples } from "../../base/command-line/arguments.js";
import { type Console, complain, wantsColour } from "../../base/command-line/console.js";
import { keepHeapSmall } from "../../base/command-line/heap.js";
import { errnoName, JobgaugeError } from "../../base/errors.js";
import { printable, toJson } from "../../base/printable.js";
import type { Series } from "../recording/series.js";
import type { Slice } from "../sampling/slices.js";
import { SERIES_HEADER, seriesCsv, summaryCsv } from "./csv.js";
import { type ChartedPart, charted, formatHtml, timelineFor } from "./html/document.js";
import { readInput, readSummary } from "./input.js";
import { merge, type Part } from "./merge.js";
import { formatMerged } from "./merged-table.js";
import { identityOf, OutputFile } from "./output-file.js";
import { perfettoTrace } from "./perfetto.js";
import { formatTable } from "./table.js";

interface Flags {
  format?: string;
  output: string;
  series?: boolean;
  json?: boolean;
}

interface Format {
  render(parts: ChartedPart[], style: { colour: boolean; oneLine: boolean }): Iterable<string> | AsyncIterable<string>;
  /** The format draws charts, so each part needs its points. */
  needsTimeline?: boolean;
  /** The format shows nothing but series, which a summary file does not have. */
  needsRecording?: boolean;
  /** The format streams the series from a second reading of each input, which a pipe does not allow. */
  readsTwice?: boolean;
  /** What `--series` turns this format into. */
  series?: Format;
}

/** The formats, by the name that `--format` takes and that an output's name may end in. */
const FORMATS: Record<string, Format> = {
  text: {
    render: (parts, { colour }) => [
      parts.length === 1 && parts[0] ? formatTable(parts[0].summary, colour) : formatMerged(merged(parts), colour),
    ],
  },
  json: {
    render: (parts, { oneLine }) => [
      `${toJson(parts.length === 1 ? parts[0]?.summary : merged(parts), oneLine ? undefined : 2)}\n`,
    ],
  },
  html: { render: (parts) => [formatHtml(parts)], needsTimeline: true },
  csv: { render: summaryCsv, series: { render: allSeriesCsv, needsRecording: true, readsTwice: true } },
  perfetto: { render: (parts) => perfettoTrace(parts, seriesIn), readsTwice: true },
};

export function define(console: Console): Command {
  const command = newCommand("report", console)
    .description("show recordings or summaries; several are merged, as the nodes or ranks of one job")
    .argument("<file...>", 'from --record or --summary; "-" is standard input')
    .addOption(
      new Option("--format <format>", "by default text, or what the output's name ends in").choices(
        Object.keys(FORMATS),
      ),
    )
    .option("-o, --output <file>", "where to write", "-")
    .option("--series", "as CSV, a row for each bucket of time and not for each phase")
    .addOption(new Option("--json", "print one line of JSON").conflicts("format"));
  return withExamples(command, "jobgauge report job.jgr", "jobgauge report rank-*.jgr --output ranks.html").action(
    (files: string[], flags: Flags) => {
      const format = formatOf(flags, command);
      checkFiles(files, flags.output, format, command);
      return report(files, format, flags, console);
    },
  );
}

function formatOf({ format, json, series, output }: Flags, command: Command): Format {
  const implied = json ? "json" : series ? "csv" : Object.keys(FORMATS).find((name) => extname(output) === `.${name}`);
  const named = FORMATS[format ?? implied ?? "text"];
  return (series ? named?.series : named) ?? command.error("--series is only for --format csv");
}

/** Has `command` refuse an input that is given twice, is also the output, or cannot be read as `format` needs. */
function checkFiles(files: string[], output: string, format: Format, command: Command): void {
  const seen = new Set<string | null>();
  for (const file of files) {
    const identity = file === "-" ? file : identityOf(file);
    if (identity !== null && seen.has(identity)) command.error(`${printable(file)} is given twice`);
    seen.add(identity);
    const isStream = file === "-" || statSync(file, { throwIfNoEntry: false })?.isFIFO();
    if (isStream && format.readsTwice) {
      command.error(`this format reads its input twice, so ${printable(file)} must be a file and not a pipe`);
    }
  }
  const identity = identityOf(output);
  if (identity !== null && seen.has(identity)) command.error(`--output would replace the input ${printable(output)}`);
}

/** The result lists its parts, so their charts' points are left out. */
function merged(parts: Part[]): ReturnType<typeof merge> {
  return merge(parts.map(({ file, summary }) => ({ file, summary })));
}

async function* seriesIn({ file }: Part): AsyncGenerator<Series> {
  for await (const event of readInput(file)) if (event.type === "series") yield event.series;
}

async function* allSeriesCsv(parts: Part[]): AsyncGenerator<string> {
  yield SERIES_HEADER;
  for (const part of parts) for await (const series of seriesIn(part)) yield seriesCsv(part.file, series);
}

async function readPart(file: string, format: Format, partCount: number, console: Console): Promise<ChartedPart> {
  const timeline = format.needsTimeline ? timelineFor(partCount) : null;
  let isRecording = false;
  let slices: Slice[] = [];
  const summary = await readSummary(file, (event) => {
    if (event.type === "start") isRecording = true;
    if (event.type === "warning") complain(console, `warning: ${printable(event.message)}`);
    if (event.type === "series") timeline?.addSeries(event.series);
    if (event.type === "detail") timeline?.addDetail(event.samples);
    if (event.type === "slices") slices = event.slices;
  });
  if (format.needsRecording && !isRecording) {
    const message = `${printable(file)} is a summary, which has no series. Give a recording, as --record makes.`;
    throw new JobgaugeError("INPUT_INVALID", message);
  }
  return timeline ? { ...charted({ file, summary }, timeline, partCount), slices } : { file, summary, points: [] };
}

async function report(files: string[], format: Format, flags: Flags, console: Console): Promise<void> {
  keepHeapSmall();
  const output = new OutputFile("--output", flags.output, console, process.pid);
  // All the inputs are read before the output is touched, so that a bad input loses nothing.
  const parts: ChartedPart[] = [];
  for (const file of files) parts.push(await readPart(file, format, files.length, console));
  const colour = output.sharedFd !== null && wantsColour(output.sharedFd);
  try {
    await output.write(format.render(parts, { colour, oneLine: flags.json ?? false }));
  } catch (error) {
    // The reader has had enough, as after `| head`.
    if (!(error instanceof Error && errnoName(error.cause) === "EPIPE")) throw error;
  }
}
