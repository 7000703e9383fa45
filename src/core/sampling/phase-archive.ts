import type { Phase } from "./summary.js";

/** Gives the phases that needed most, in the order in which they ran. Those with an OOM kill are chosen first. */
export function heaviest(phases: Iterable<Phase>, most: number): Phase[] {
  const killed = (phase: Phase): number => Math.min(phase.oom?.kills ?? 0, 1);
  const byWeight = (a: Phase, b: Phase): number =>
    killed(b) - killed(a) || b.memory.peakNeededBytes - a.memory.peakNeededBytes || a.id - b.id;
  let chosen: Phase[] = [];
  let lightest: Phase | undefined;
  for (const phase of phases) {
    if (lightest && byWeight(phase, lightest) > 0) continue;
    if (chosen.push(phase) < 2 * most) continue;
    chosen = chosen.toSorted(byWeight).slice(0, most);
    lightest = chosen.at(-1);
  }
  return chosen
    .toSorted(byWeight)
    .slice(0, most)
    .toSorted((a, b) => a.id - b.id);
}

/** A summary that is abridged lists this many phases. */
export const MOST_ABRIDGED = 250;

// Few runs have enough phases to need this module, and loading it would slow the start of all.
const zlib = () => process.getBuiltinModule("node:zlib");

/** Phases that have ended, compressed. As objects they would take over a kilobyte each, out of the job's memory. */
export class PhaseArchive implements Iterable<Phase> {
  readonly #packs: Uint8Array[] = [];
  #heaviest: Phase[] = [];

  /** The phases must be in order, and have begun after all that were added before. */
  add(phases: Phase[]): void {
    // A Buffer would keep alive the far larger one that it is a part of.
    this.#packs.push(new Uint8Array(zlib().deflateRawSync(JSON.stringify(phases), { level: 1, memLevel: 5 })));
    this.#heaviest = heaviest([...this.#heaviest, ...phases], MOST_ABRIDGED);
  }

  get heaviest(): Phase[] {
    return this.#heaviest;
  }

  *[Symbol.iterator](): Generator<Phase> {
    for (const pack of this.#packs) yield* JSON.parse(zlib().inflateRawSync(pack).toString());
  }
}
