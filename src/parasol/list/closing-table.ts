// The table that is printed when a job list has run.

import { printable } from "../../base/printable.js";
import { countOf, formatBytes, formatSeconds } from "../../base/units.js";
import { UNAVAILABLE } from "../../core/report/sentences.js";
import { labelled, section } from "../../core/report/table.js";
import { alignColumns, type Palette, palette } from "../../core/report/terminal.js";
import { describeCommand } from "../job.js";
import type { ListEntry } from "./job-list.js";
import { hasFailed, type LineResult } from "./list-run.js";
import { coveredBytes, most, type Offer, requestFor, residentBytes } from "./ram-request.js";

const MOST_FAILURES = 100;
const MOST_SUCCESSES = 10;

function row({ line, exit, wallSeconds, cpu, memory, command, tries }: LineResult): string[] {
  const shown = (value: number | null, format: (value: number) => string): string =>
    value === null ? UNAVAILABLE : format(value);
  const cpuSeconds = cpu.userSeconds === null ? null : cpu.userSeconds + (cpu.systemSeconds ?? 0);
  return [
    String(line),
    String(exit.signal ?? exit.code ?? "lost"),
    shown(wallSeconds, formatSeconds),
    shown(cpuSeconds, formatSeconds),
    shown(residentBytes(memory), formatBytes),
    describeCommand({ command }) + (tries > 1 ? `  (try ${tries}, with ${formatBytes(memory.limitBytes)})` : ""),
  ];
}

/** Says how to give each failure one more try. `--retries` counts the tries of earlier runs too. */
function retryAdvice(failures: LineResult[], paint: Palette): string {
  const option = paint.bold(`--retries ${most(failures.map(({ tries }) => tries))}`);
  return `run the same command with ${option} to try the failures again; add --ram-factor 2 if they lacked memory`;
}

function heading(results: LineResult[], total: number): string {
  const failed = results.filter(hasFailed).length;
  const counts = { succeeded: results.length - failed, failed, "did not finish": total - results.length };
  const parts = Object.entries(counts).filter(([, count]) => count > 0);
  return [countOf(total, "job"), ...parts.map(([what, count]) => countOf(count, what, what))].join(", ");
}

function notesOn(results: LineResult[]): string[] {
  const counts = new Map<string, number>();
  const count = (note: string): void => void counts.set(note, (counts.get(note) ?? 0) + 1);
  for (const { earlier, losses, note } of results) {
    if (earlier) count("finished in an earlier run, and not repeated");
    if (losses > 0) count("lost while running, and started again");
    if (note !== null) count(printable(note));
  }
  return Array.from(counts, ([note, jobs]) => `${countOf(jobs, "job")}: ${note}`).slice(0, MOST_FAILURES);
}

/** `entries` has the lines that have no result as well. */
export function formatClosingTable(results: LineResult[], entries: ListEntry[], offer: Offer, colour: boolean): string {
  const paint = palette(colour);
  const title = `${paint.bold("jobgauge:")} ${heading(results, entries.length)}`;
  if (results.length === 0) return section(title, []);

  const byLine = (a: LineResult, b: LineResult): number => a.line - b.line;
  const failures = results.filter(hasFailed).toSorted(byLine);
  const successes = results
    .filter((result) => !hasFailed(result))
    .toSorted((a, b) => coveredBytes(b) - coveredBytes(a));
  const shown = [...successes.slice(0, MOST_SUCCESSES).toSorted(byLine), ...failures.slice(0, MOST_FAILURES)];
  const [header = "", ...rows] = alignColumns([
    ["line", "exit", "wall", "cpu", "resident", "command"],
    ...shown.map(row),
  ]);
  const under = (text: string): string => " ".repeat(header.indexOf("command")) + text;
  const more = (count: number, words: string): string[] =>
    count > 0 ? [under(paint.dim(`… and ${countOf(count, words, words)}; --json lists all`))] : [];
  const successRows = rows.splice(0, Math.min(successes.length, MOST_SUCCESSES));

  return section(title, [
    paint.dim(header),
    ...successRows,
    ...more(successes.length - MOST_SUCCESSES, "more that succeeded, none larger"),
    ...failures.slice(0, MOST_FAILURES).flatMap(({ log, host }, index) => {
      return [
        paint.alarm(rows[index] ?? ""),
        under(printable(`log: ${log}${host === null ? "" : ` (ran on ${host})`}`)),
      ];
    }),
    ...more(failures.length - MOST_FAILURES, "more that failed"),
    "",
    labelled(paint, "request", requestFor(results, entries, offer, paint)),
    ...(failures.length > 0 ? [labelled(paint, "retry", retryAdvice(failures, paint))] : []),
    ...notesOn(results).map((note) => labelled(paint, "note", note)),
  ]);
}
