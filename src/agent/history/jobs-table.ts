import { abbreviated, printable, shellWord } from "../../base/printable.js";
import { formatBytes, formatPercent, formatSeconds, GiB } from "../../base/units.js";
import { merge } from "../../core/report/merge.js";
import { formatMerged } from "../../core/report/merged-table.js";
import { UNAVAILABLE } from "../../core/report/sentences.js";
import { formatTable } from "../../core/report/table.js";
import { alignColumns, palette } from "../../core/report/terminal.js";
import type { JobRun, UserTally } from "./job-runs.js";

/** Formats a time in the reader's own time zone, as the schedulers do. */
function localTime(iso: string): string {
  const time = new Date(iso);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");
}

function jobRow({ overall }: JobRun): string[] {
  const { requestedBytes, memoryEfficiency, cpuEfficiency, cpuSeconds, oomKills, partial } = overall;
  const remarks = [overall.running && "running", oomKills && "OOM", partial && "partly seen"].filter(Boolean);
  return [
    localTime(overall.startedAt),
    abbreviated(overall.user ?? "unknown", 20),
    String(overall.hostCount),
    formatSeconds(overall.wallSeconds),
    cpuSeconds === null ? UNAVAILABLE : formatSeconds(cpuSeconds),
    cpuEfficiency === null ? UNAVAILABLE : formatPercent(cpuEfficiency),
    requestedBytes === null ? "no limit" : formatBytes(requestedBytes),
    `${oomKills || partial ? "≥" : ""}${formatBytes(overall.peakNeededBytes)}`,
    memoryEfficiency === null ? "" : formatPercent(memoryEfficiency),
    `${printable(overall.id)}${remarks.length > 0 ? `  (${remarks.join(", ")})` : ""}`,
  ];
}

export function formatJobs(runs: JobRun[], colour: boolean): string {
  const paint = palette(colour);
  const headings = ["started", "user", "nodes", "wall", "cpu", "cpu eff", "requested", "needed", "mem eff", "job"];
  const [header = "", ...lines] = alignColumns([headings, ...runs.map(jobRow)]);
  const painted = lines.map((line, index) => (runs[index]?.overall.oomKills ? paint.alarm(line) : line));
  return [paint.dim(header), ...painted, ""].join("\n");
}

export function formatOverRequesters(tallies: UserTally[], colour: boolean): string {
  const gibHours = (byteSeconds: number): string => {
    const hours = byteSeconds / GiB / 3600;
    return `${hours >= 10 ? hours.toFixed(0) : hours.toPrecision(2)} GiB h`;
  };
  const [header = "", ...lines] = alignColumns([
    ["jobs", "requested", "not needed", "share", "who over-requests most"],
    ...tallies.map(({ user, jobs, requestedByteSeconds, unneededByteSeconds }) => [
      String(jobs),
      gibHours(requestedByteSeconds),
      gibHours(unneededByteSeconds),
      formatPercent(unneededByteSeconds / Math.max(requestedByteSeconds, 1)),
      printable(user),
    ]),
  ]);
  return [palette(colour).dim(header), ...lines, ""].join("\n");
}

/** Returns the table that `jobgauge report` would print for the run, and the command that makes its charts. */
export function formatJobDetails({ records }: JobRun, colour: boolean): string {
  const [only] = records;
  const table =
    only && records.length === 1
      ? formatTable(only.summary, colour)
      : formatMerged(merge(records.map(({ host, summary }) => ({ file: host, summary }))), colour);
  const quoted = records.map(({ recording }) => shellWord(recording));
  return `${table}  ${palette(colour).dim("charts   ")}${printable(`jobgauge report ${quoted.join(" ")} --output job.html`)}\n`;
}
