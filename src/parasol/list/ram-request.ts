// The -ram to ask for next time.

import { formatBytes, GiB, MiB } from "../../base/units.js";
import { UNAVAILABLE } from "../../core/report/sentences.js";
import type { Palette } from "../../core/report/terminal.js";
import type { Capacity } from "../hub/capacity.js";
import type { ListEntry } from "./job-list.js";
import { hasFailed, type LineResult } from "./list-run.js";

/** How the hub hands out memory, and what each job was given at first. */
export interface Offer extends Pick<Capacity, "unitBytes" | "defaultBytes"> {
  askedBytes: number;
}

const MARGIN = 0.2;
/** An allowance for libraries and stacks, which are mapped and mostly never touched. */
const UNTOUCHED_BYTES = 32 * MiB;

/** A job that is shorter than this can end before any sample has seen its programs. */
const SHORTEST_MEASURED_SECONDS = 0.02;

/** Returns the highest value. `Math.max(...values)` would overflow the stack for a long list. */
export function most(values: number[]): number {
  return values.reduce((highest, value) => Math.max(highest, value), 0);
}

/** A result from before the total was measured has only the largest process. */
export function residentBytes({ peakTotalResidentBytes, peakResidentBytes }: LineResult["memory"]): number | null {
  return peakTotalResidentBytes ?? peakResidentBytes;
}

/**
 * Returns what a job's -ram must cover. The node limits the address space of each process to it, and the hub takes it
 * for the memory of all of them when it packs a node.
 */
export function coveredBytes({ memory }: LineResult): number {
  const resident = residentBytes(memory);
  return resident === null ? 0 : Math.max(resident + UNTOUCHED_BYTES, memory.peakAddressSpaceBytes ?? 0);
}

function isBrief({ wallSeconds }: LineResult): boolean {
  return (wallSeconds ?? 0) < SHORTEST_MEASURED_SECONDS;
}

/** Returns the least -ram that the figures allow, or null if no job that succeeded was measured. */
function leastRam(results: LineResult[], askedBytes: number): number | null {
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

/**
 * A process can reserve address space and end before any sample. The hub sets memory aside in whole units, so a limit
 * below those, or below the default, would be a risk with little or nothing to gain.
 */
function withRoomToSpare(leastBytes: number, results: LineResult[], { unitBytes, defaultBytes }: Offer): number {
  const provenBytes = most(results.filter((result) => !hasFailed(result)).map(({ memory }) => memory.limitBytes));
  const setAsideBytes = Math.max(Math.ceil(leastBytes / unitBytes) * unitBytes, defaultBytes);
  return Math.max(leastBytes, Math.min(setAsideBytes, provenBytes));
}

function spell(bytes: number): string {
  return bytes % GiB === 0 ? `${bytes / GiB}g` : `${Math.ceil(bytes / MiB)}m`;
}

/** A line with {use ram} takes no notice of --ram, so it has a say in the request only if every line is like that. */
export function requestFor(results: LineResult[], entries: ListEntry[], offer: Offer, paint: Palette): string {
  const ownRam = new Set(entries.filter(({ size }) => size.memoryBytes !== undefined).map(({ line }) => line));
  const allOwn = ownRam.size === entries.length;
  const concerned = results.filter(({ line }) => allOwn || !ownRam.has(line));
  const which = ownRam.size > 0 && !allOwn ? " without {use ram}" : "";
  const leastBytes = leastRam(concerned, offer.askedBytes);
  if (leastBytes === null) {
    const asked = allOwn ? "" : ` Each had -ram=${Math.ceil(offer.askedBytes / MiB)}m at first.`;
    return `${UNAVAILABLE}: no job${which} succeeded and was measured.${asked}`;
  }
  const bytes = withRoomToSpare(leastBytes, concerned, offer);
  const size = spell(bytes);
  const request = allOwn ? `{use ram ${size}}` : `--ram ${size} (jobgauge) or -ram=${size} (para)`;
  // A job that has run out of address space shows nothing of what it was refused.
  const failedWithBytes = most(concerned.filter(hasFailed).map(({ memory }) => memory.limitBytes));
  let basis = `the largest job${which}${failedWithBytes > 0 ? " that succeeded" : ""} + ${MARGIN * 100}% margin`;
  if (bytes > leastBytes) basis += ` is ${spell(leastBytes)}, and the hub sets more aside`;
  if (concerned.every(isBrief)) basis = "what the jobs had, as they were too short to measure";
  if (failedWithBytes > 0) {
    basis += `; one that failed may need more than ${formatBytes(Math.max(failedWithBytes, bytes))}`;
  }
  return `${paint.bold(request)}  ${paint.dim(basis)}`;
}
