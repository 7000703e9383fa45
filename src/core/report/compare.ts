import { MiB } from "../../base/units.js";
import type { Summary } from "../sampling/summary.js";
import { phasesByName, type Tally, tallyOf } from "./by-name.js";

/** Two runs of the same small program differ by this much, which as a share would fail any check. */
const NOISE_BYTES = 4 * MiB;

/** How much more a peak may be: a share of what it was, or a size. */
export type Allowance = { share: number } | { bytes: number };

export interface Change {
  /** The phase's name, or null for the run as a whole. */
  phase: string | null;
  before: Tally | null;
  after: Tally | null;
  /** Whether the needed peak rose by more than the allowance. */
  regressed: boolean;
}

export interface Comparison {
  /** The whole comes last. */
  changes: Change[];
  /** Why the second run's peaks cannot be trusted to be all that it needed. */
  doubts: string[];
  notes: string[];
}

function exceeds(before: Tally | null, after: Tally | null, allowance: Allowance | undefined): boolean {
  if (!before || !after || !allowance) return false;
  const allowed =
    "bytes" in allowance ? allowance.bytes : Math.max(before.peakNeededBytes * allowance.share, NOISE_BYTES);
  return after.peakNeededBytes - before.peakNeededBytes > allowed;
}

function doubtsAbout(which: string, { oom, complete, exit }: Summary): string[] {
  return [
    ...(oom?.kills ? [`The ${which} run had an OOM kill, so its peak is only a lower bound.`] : []),
    ...(exit && exit.code !== 0 ? [`The ${which} run's command failed, and may not have reached its peak.`] : []),
    ...(complete ? [] : [`The ${which} run is incomplete, and may have needed more.`]),
  ];
}

/** Phases are matched by name. One that only one of the runs has is listed, and cannot regress. */
export function compare(first: Summary, second: Summary, allowance?: Allowance): Comparison {
  const [earlier, later] = [phasesByName(first), phasesByName(second)];
  const change = (phase: string | null, before: Tally | null, after: Tally | null): Change => ({
    phase,
    before,
    after,
    regressed: exceeds(before, after, allowance),
  });
  const names = new Set([...later.keys(), ...earlier.keys()]);
  const notes = doubtsAbout("first", first);
  if (first.source.scope !== second.source.scope) notes.push("The two were measured in different scopes.");
  return {
    changes: [
      ...Array.from(names, (name) => change(name, earlier.get(name) ?? null, later.get(name) ?? null)),
      change(null, tallyOf(first), tallyOf(second)),
    ],
    doubts: doubtsAbout("second", second),
    notes,
  };
}
