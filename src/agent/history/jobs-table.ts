import { abbreviated, printable, shellWord } from "../../base/printable.js";
import { formatBytes, formatPercent, formatSeconds, GiB } from "../../base/units.js";
import { merge } from "../../core/report/merge.js";
import { formatMerged } from "../../core/report/merged-table.js";
import { UNAVAILABLE } from "../../core/report/sentences.js";
import { formatTable } from "../../core/report/table.js";
import { alignColumns, palette } from "../../core/report/terminal.js";
import type { Summary } from "../../core/sampling/summary.js";
import type { JobRun } from "./job-runs.js";
import type { Waste } from "./waste.js";

/** A shorter pause than this is no more than a job takes to be cleaned up. */
const NOTABLE_PAUSE_SECONDS = 60;
const GPU_HEADINGS = ["idle gpus", "share"];

/** What is stored of a job on one node. */
export interface NodeFiles {
  host: string;
  recording: string;
  summary: Summary;
}

/** Formats a time in the reader's own time zone, as the schedulers do. */
export function localTime(timeMs: number): string {
  const time = new Date(timeMs);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");
}

function hours(seconds: number, unit = ""): string {
  const amount = seconds / 3600;
  return `${amount >= 10 || amount === 0 ? amount.toFixed(0) : amount.toPrecision(2)} ${unit}h`;
}

function wasted(part: number, whole: number, unit?: string): string[] {
  return whole === 0 ? ["", ""] : [hours(part, unit), formatPercent(part / whole)];
}

function jobRow({ overall, startMs }: JobRun, hasGpus: boolean): string[] {
  const { requestedBytes, memoryEfficiency, cpuEfficiency, cpuSeconds, oomKills, partial, state, name } = overall;
  const remarks = [
    overall.running && "running",
    (oomKills || state === "out-of-memory") && "OOM",
    state !== "completed" && state !== "out-of-memory" && state?.replace("-", " "),
    overall.pausedSeconds >= NOTABLE_PAUSE_SECONDS && `paused for ${formatSeconds(overall.pausedSeconds)}`,
    partial && "partly seen",
  ].filter(Boolean);
  const job = [overall.listedId, name && abbreviated(name, 40), remarks.length > 0 && `(${remarks.join(", ")})`];
  return [
    localTime(startMs),
    abbreviated(overall.user ?? "unknown", 20),
    String(overall.hostCount),
    formatSeconds(overall.wallSeconds),
    cpuSeconds === null ? UNAVAILABLE : formatSeconds(cpuSeconds),
    cpuEfficiency === null ? UNAVAILABLE : formatPercent(cpuEfficiency),
    requestedBytes === null ? "no limit" : formatBytes(requestedBytes),
    `${oomKills || partial || overall.peakInDoubt ? "≥" : ""}${formatBytes(overall.peakNeededBytes)}`,
    memoryEfficiency === null ? "" : formatPercent(memoryEfficiency),
    ...(hasGpus ? wasted(overall.idleGpuSeconds ?? 0, overall.gpuSeconds ?? 0, "GPU ") : []),
    printable(job.filter(Boolean).join("  ")),
  ];
}

export function formatJobs(runs: JobRun[], colour: boolean): string {
  const paint = palette(colour);
  const headings = ["started", "user", "nodes", "wall", "cpu", "cpu eff", "requested", "needed", "mem eff"];
  const hasGpus = runs.some(({ overall }) => overall.gpuSeconds !== null);
  headings.push(...(hasGpus ? GPU_HEADINGS : []), "job");
  const [header = "", ...lines] = alignColumns([headings, ...runs.map((run) => jobRow(run, hasGpus))]);
  const painted = lines.map((line, index) => (runs[index]?.overall.oomKills ? paint.alarm(line) : line));
  return [paint.dim(header), ...painted, ""].join("\n");
}

export function formatWaste(ranked: [string, Waste][], colour: boolean): string {
  const hasGpus = ranked.some(([, waste]) => waste.gpuSeconds > 0);
  const [header = "", ...lines] = alignColumns([
    [
      "jobs",
      "requested",
      "not needed",
      "share",
      "idle cpus",
      "share",
      "time left",
      "share",
      ...(hasGpus ? GPU_HEADINGS : []),
      "who over-requests most",
    ],
    ...ranked.map(([name, waste]) => [
      String(waste.jobs),
      hours(waste.requestedByteSeconds / GiB, "GiB "),
      ...wasted(waste.unneededByteSeconds / GiB, waste.requestedByteSeconds / GiB, "GiB "),
      ...wasted(waste.idleCpuSeconds, waste.allocatedCpuSeconds, "CPU "),
      ...wasted(waste.unusedSeconds, waste.requestedSeconds),
      ...(hasGpus ? wasted(waste.idleGpuSeconds, waste.gpuSeconds, "GPU ") : []),
      printable(name),
    ]),
  ]);
  return [palette(colour).dim(header), ...lines, ""].join("\n");
}

function withStepNames(summary: Summary): Summary {
  const names = new Map(Object.entries(summary.job?.stepNames ?? {}));
  const phases = summary.phases.map((phase) =>
    names.has(phase.name) ? { ...phase, name: `${phase.name}: ${names.get(phase.name)}` } : phase,
  );
  return { ...summary, phases };
}

/** Returns the table that `jobgauge report` would print for the run, and the command that makes its charts. */
export function formatJobDetails(nodes: NodeFiles[], colour: boolean): string {
  const parts = nodes.map(({ host, summary }) => ({ file: host, summary: withStepNames(summary) }));
  const [only] = parts;
  const table = only && parts.length === 1 ? formatTable(only.summary, colour) : formatMerged(merge(parts), colour);
  const quoted = nodes.map(({ recording }) => shellWord(recording));
  return `${table}  ${palette(colour).dim("charts   ")}${printable(`jobgauge report ${quoted.join(" ")} --output job.html`)}\n`;
}
