// A summary's programs as the rows of a table, whose last cell is the name.
import { abbreviated } from "../../base/printable.js";
import { formatBytes, formatSeconds, MiB } from "../../base/units.js";
import { OTHER_PROGRAMS, weightOf } from "../sampling/programs.js";
import type { Program, Summary } from "../sampling/summary.js";

const MOST_THAT_MATTER = 6;

/** Gives the few programs that have a twentieth of the CPU time or of the memory. One alone says nothing new. */
export function programsThatMatter(summary: Summary): Program[] {
  const matters = (program: Program): boolean =>
    weightOf(program, summary) >= 0.05 && (program.cpuSeconds >= 0.05 || program.peakNeededBytes >= 8 * MiB);
  const heavy = (summary.programs ?? []).filter(matters);
  return heavy.length > 1 ? heavy.filter(({ name }, index) => index < MOST_THAT_MATTER || name === OTHER_PROGRAMS) : [];
}

/** Gives a row of headings and a row for each program, or nothing if there is none. */
export function programRows(programs: Program[]): string[][] {
  if (programs.length === 0) return [];
  const hasIo = programs.some(({ io }) => (io.readBytes ?? 0) + (io.writeBytes ?? 0) >= 64 * MiB);
  const rows = programs.map(({ name, processes, wallSeconds, cpuSeconds, peakNeededBytes, atJobPeakBytes, io }) => {
    const ifSeen = (cell: string): string => (name === OTHER_PROGRAMS ? "" : cell);
    return [
      ifSeen(formatSeconds(wallSeconds)),
      formatSeconds(cpuSeconds),
      ifSeen(wallSeconds > 0 ? (cpuSeconds / wallSeconds).toFixed(1) : ""),
      ifSeen(formatBytes(peakNeededBytes)),
      ifSeen(formatBytes(atJobPeakBytes)),
      ...(hasIo ? [formatBytes(io.readBytes ?? 0), formatBytes(io.writeBytes ?? 0)] : []),
      abbreviated(name, 48) + ifSeen(processes > 1 ? ` ×${processes}` : ""),
    ];
  });
  return [["wall", "cpu", "busy", "needed", "at peak", ...(hasIo ? ["read", "written"] : []), "program"], ...rows];
}
