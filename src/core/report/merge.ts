// The nodes or ranks of one job, side by side. Their peaks came at different instants, so none is ever added to another.
import { requestForAll } from "../advice/for-all.js";
import type { Request, Summary } from "../sampling/summary.js";
import { phasesByName, type Tally, tallyOf } from "./by-name.js";

export interface Part {
  file: string;
  summary: Summary;
}

/** One figure across the parts. */
export interface Spread {
  highest: number;
  mean: number;
  lowest: number;
  /** The highest over the mean: 1 is an even load. */
  imbalance: number;
  /** The part with the highest. */
  file: string;
}

export interface Spreads {
  peakNeededBytes: Spread;
  wallSeconds: Spread;
  cpuSeconds: Spread | null;
}

export interface Merged extends Spreads {
  schema: 1;
  /** The request is enough for the part that needed most. */
  request: Request;
  phases: ({ name: string; partCount: number } & Spreads)[];
  notes: string[];
  parts: Part[];
}

type Entry = { file: string } & Tally;

function spreadOf(entries: Entry[], figure: keyof Tally): Spread {
  const valueOf = (entry: Entry): number => entry[figure] ?? 0;
  const top = entries.reduce((a, b) => (valueOf(b) > valueOf(a) ? b : a));
  const mean = entries.reduce((sum, entry) => sum + valueOf(entry), 0) / entries.length;
  const lowest = entries.reduce((least, entry) => Math.min(least, valueOf(entry)), Infinity);
  return { highest: valueOf(top), mean, lowest, imbalance: mean > 0 ? valueOf(top) / mean : 1, file: top.file };
}

function spreadsOf(entries: Entry[]): Spreads {
  const withCpu = entries.filter((entry) => entry.cpuSeconds !== null);
  return {
    peakNeededBytes: spreadOf(entries, "peakNeededBytes"),
    wallSeconds: spreadOf(entries, "wallSeconds"),
    cpuSeconds: withCpu.length > 0 ? spreadOf(withCpu, "cpuSeconds") : null,
  };
}

/** The elements of an array are separate tasks, and there is no load to balance between them. */
export function areOfArray(parts: Part[]): boolean {
  const jobs = parts.map(({ summary }) => summary.job);
  return jobs.every((job) => job?.arrayId) && new Set(jobs.map((job) => job?.id)).size > 1;
}

function notesOn(parts: Part[]): string[] {
  const differIn = (key: (summary: Summary) => unknown): boolean =>
    new Set(parts.map(({ summary }) => key(summary))).size > 1;
  const cutOff = parts.filter(({ summary }) => !summary.complete).length;
  return [
    differIn(({ job }) => job?.id) &&
      `These are ${areOfArray(parts) ? "the elements of an array" : "not all from one job"}. To size many runs, use "jobgauge advise".`,
    differIn(({ source }) => source.scope) && "These were measured in different scopes.",
    cutOff > 0 && `${cutOff} of these ${cutOff === 1 ? "is" : "are"} incomplete, and may have needed more.`,
  ].filter((note) => note !== false);
}

/** There must be a part. */
export function merge(parts: Part[]): Merged {
  const byName = new Map<string, Entry[]>();
  for (const { file, summary } of parts) {
    for (const [name, tally] of phasesByName(summary)) {
      const entries = byName.get(name) ?? [];
      entries.push({ file, ...tally });
      byName.set(name, entries);
    }
  }
  return {
    schema: 1,
    ...spreadsOf(parts.map(({ file, summary }) => ({ file, ...tallyOf(summary) }))),
    request: requestForAll(parts.map(({ summary }) => summary)),
    phases: Array.from(byName, ([name, entries]) => ({ name, partCount: entries.length, ...spreadsOf(entries) })),
    notes: notesOn(parts),
    parts,
  };
}
