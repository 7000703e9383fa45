// Turns the native accounts of a target's programs and ranks into those of a summary.
import type { NativeProgram, NativeRank } from "../../base/addon/batch-types.js";
import { cpuSeconds, roundToMicrosecond } from "./span.js";
import type { Figures, Program, Rank } from "./summary.js";

/** The name of the row for what was too short to see, or too small to list. No program can have it. */
export const OTHER_PROGRAMS = "(other programs)";

const MOST_PROGRAMS = 24;

/** Gives the largest share that a program has in the whole's CPU time or memory. */
export function weightOf(program: Pick<Program, "cpuSeconds" | "peakNeededBytes">, whole: Figures): number {
  const ofCpu = program.cpuSeconds / (cpuSeconds(whole) || Infinity);
  return Math.max(ofCpu, program.peakNeededBytes / (whole.memory.peakNeededBytes || Infinity));
}

/** Lists the programs that weigh most first, and last the rest, so that CPU time and I/O add up to the whole's. */
export function programsOf(accounts: NativeProgram[], whole: Figures): Program[] {
  const sorted = accounts.toSorted((a, b) => weightOf(b, whole) - weightOf(a, whole) || (a.name < b.name ? -1 : 1));
  const [listed, unlisted] = [sorted.slice(0, MOST_PROGRAMS), sorted.slice(MOST_PROGRAMS)];
  const sum = (key: Exclude<keyof NativeProgram, "name">, among = listed): number =>
    among.reduce((total, account) => total + account[key], 0);
  const restOf = (total: number | null, key: "cpuSeconds" | "readBytes" | "writeBytes"): number =>
    Math.max((total ?? 0) - sum(key), 0);
  const rest: NativeProgram = {
    name: OTHER_PROGRAMS,
    processes: sum("processes", unlisted),
    peakNeededBytes: Math.max(0, ...unlisted.map((account) => account.peakNeededBytes)),
    atJobPeakBytes: sum("atJobPeakBytes", unlisted),
    recentBytes: 0,
    wallSeconds: Math.max(0, ...unlisted.map((account) => account.wallSeconds)),
    cpuSeconds: restOf(cpuSeconds(whole), "cpuSeconds"),
    readBytes: restOf(whole.io.readBytes, "readBytes"),
    writeBytes: restOf(whole.io.writeBytes, "writeBytes"),
  };
  // A process counts CPU time in steps of 10 ms, so a rest below that is only rounding.
  const hasRest = unlisted.length > 0 || rest.cpuSeconds >= 0.01;
  const hasIo = whole.io.readBytes !== null;
  return [...listed, ...(hasRest ? [rest] : [])].map((program) => ({
    name: program.name,
    processes: program.processes,
    peakNeededBytes: program.peakNeededBytes,
    atJobPeakBytes: program.atJobPeakBytes,
    wallSeconds: roundToMicrosecond(Math.min(program.wallSeconds, whole.wallSeconds)),
    cpuSeconds: roundToMicrosecond(program.cpuSeconds),
    io: { readBytes: hasIo ? program.readBytes : null, writeBytes: hasIo ? program.writeBytes : null },
  }));
}

export function ranksOf(accounts: NativeRank[]): Rank[] {
  return accounts.map(({ step, rank, name, peakNeededBytes, wallSeconds, cpuSeconds: used }) => ({
    step,
    rank,
    node: null,
    program: name,
    peakNeededBytes,
    wallSeconds: roundToMicrosecond(wallSeconds),
    cpuSeconds: roundToMicrosecond(used),
  }));
}
