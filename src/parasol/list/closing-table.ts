// The table that is printed when a job list has run.

import { printable } from "../../base/printable.js";
import { countOf, formatBytes, formatSeconds, GiB, MiB } from "../../base/units.js";
import { UNAVAILABLE } from "../../core/report/sentences.js";
import { labelled, section } from "../../core/report/table.js";
import { alignColumns, type Palette, palette } from "../../core/report/terminal.js";
import { describeCommand } from "../job.js";
import type { ListEntry } from "./job-list.js";
import { hasFailed, type LineResult } from "./list-run.js";

const MOST_FAILURES = 100;
const MOST_SUCCESSES = 10;

const MARGIN = 0.2;
/** An allowance for libraries and stacks, which are mapped and mostly never touched. */
const UNTOUCHED_BYTES = 32 * MiB;

/** A job that is shorter than this can end before any sample has seen its programs. */
const SHORTEST_MEASURED_SECONDS = 0.02;

/** Returns the highest value. `Math.max(...values)` would overflow the stack for a long list. */
function most(values: number[]): number {
  return values.reduce((highest, value) => Math.max(highest, value), 0);
}

/** A result from before the total was measured has only the largest process. */
function residentBytes({ peakTotalResidentBytes, peakResidentBytes }: LineResult["memory"]): number | null {
  return peakTotalResidentBytes ?? peakResidentBytes;
}

/**
 * Returns what a job's -ram must cover. The node limits the address space of each process to it, and the hub takes it
 * for the memory of all of them when it packs a node.
 */
function coveredBytes({ memory }: LineResult): number {
  const resident = residentBytes(memory);
  return resident === null ? 0 : Math.max(resident + UNTOUCHED_BYTES, memory.peakAddressSpaceBytes ?? 0);
}

function isBrief({ wallSeconds }: LineResult): boolean {
  return (wallSeconds ?? 0) < SHORTEST_MEASURED_SECONDS;
}

/**
 * Returns the -ram to ask for, or null if no job that succeeded was measured. `askedBytes` is what each job was given
 * at first.
 */
function suggestRam(results: LineResult[], askedBytes: number): number | null {
  const measured = results.filter((result) => !hasFailed(result) && coveredBytes(result) > 0);
  if (measured.length === 0) return null;
  if (measured.every(isBrief)) return most(measured.map(({ memory }) => memory.limitBytes));
  const bytes = most(results.map(coveredBytes)) * (1 + MARGIN);
  // The figure is rounded up to the next eighth of a power of two.
  const step = Math.min(Math.max(2 ** Math.floor(Math.log2(bytes) - 3), 16 * MiB), 4 * GiB);
  // If more memory cured a job whose figures do not show why, sampling has missed its peak.
  const cured = measured.filter(
    (result) => result.memory.limitBytes > askedBytes && result.tries > 1 && coveredBytes(result) < askedBytes,
  );
  return Math.max(Math.ceil(bytes / step) * step, most(cured.map(({ memory }) => memory.limitBytes)));
}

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

/** A line with {use ram} takes no notice of --ram, so it has a say in the request only if every line is like that. */
function requestFor(results: LineResult[], entries: ListEntry[], askedBytes: number, paint: Palette): string {
  const ownRam = new Set(entries.filter(({ size }) => size.memoryBytes !== undefined).map(({ line }) => line));
  const allOwn = ownRam.size === entries.length;
  const concerned = results.filter(({ line }) => allOwn || !ownRam.has(line));
  const which = ownRam.size > 0 && !allOwn ? " without {use ram}" : "";
  const bytes = suggestRam(concerned, askedBytes);
  if (bytes === null) {
    const asked = allOwn ? "" : ` Each had -ram=${Math.ceil(askedBytes / MiB)}m at first.`;
    return `${UNAVAILABLE}: no job${which} succeeded and was measured.${asked}`;
  }
  const size = bytes % GiB === 0 ? `${bytes / GiB}g` : `${Math.ceil(bytes / MiB)}m`;
  const request = allOwn ? `{use ram ${size}}` : `--ram ${size} (jobgauge) or -ram=${size} (para)`;
  // A job that has run out of address space shows nothing of what it was refused.
  const failedWithBytes = most(concerned.filter(hasFailed).map(({ memory }) => memory.limitBytes));
  let basis = `the largest job${which} + ${MARGIN * 100}% margin`;
  if (concerned.every(isBrief)) basis = "what the jobs had, as they were too short to measure";
  if (failedWithBytes > 0) {
    basis = `for the jobs that succeeded; one that failed may need more than ${formatBytes(Math.max(failedWithBytes, bytes))}`;
  }
  return `${paint.bold(request)}  ${paint.dim(basis)}`;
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
export function formatClosingTable(
  results: LineResult[],
  entries: ListEntry[],
  askedBytes: number,
  colour: boolean,
): string {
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
    labelled(paint, "request", requestFor(results, entries, askedBytes, paint)),
    ...(failures.length > 0 ? [labelled(paint, "retry", retryAdvice(failures, paint))] : []),
    ...notesOn(results).map((note) => labelled(paint, "note", note)),
  ]);
}
