// Chooses the figure for a run's energy, from its counters or from RUR.
import { distinct, nameNids } from "../capmc/nids.js";
import type { Ledger, Run } from "./ledger.js";

export const JOULES_PER_KWH = 3_600_000;

export interface Figure {
  joules: number | null;
  source: "counters" | "rur";
  /** Whether some energy went uncounted, so that the true figure may be higher. */
  partial: boolean;
  /** The nodes on which the counters missed some energy. */
  partialNids: number[];
}

export function rurJoulesOf({ rur }: Run): number | null {
  const figures = Object.values(rur?.apids ?? {});
  return figures.length > 0 ? figures.reduce((sum, joules) => sum + joules) : null;
}

export function figuresIn({ meters }: Ledger): (run: Run) => Figure {
  const behind = new Set(meters.filter((meter) => meter.behind).map(({ nid }) => nid));
  return (run) => {
    const unread = run.state === "running" ? run.nodes.map(({ nid }) => nid).filter((nid) => behind.has(nid)) : [];
    const partialNids = distinct([...run.gapNids, ...unread]);
    const partial = partialNids.length > 0 || run.inherited?.counted === false;
    const counted: Figure = { joules: run.counterJoules, source: "counters", partial, partialNids };
    const joules = rurJoulesOf(run);
    // RUR gives each job the whole of every node that it ran on.
    if (joules === null || run.shared) return counted;
    const damaged = run.rur?.damaged ?? false;
    const isBetter = counted.joules === null || joules > counted.joules || (partial && !damaged);
    return isBetter ? { joules, source: "rur", partial: damaged, partialNids: [] } : counted;
  };
}

/** Returns text such as "0.0600 kWh (216000 J) from the counters, partial on nid 13". */
export function describeFigure({ joules, source, partial, partialNids }: Figure, shared: boolean): string {
  if (joules === null) return "unavailable";
  const amount = `${(joules / JOULES_PER_KWH).toFixed(4)} kWh (${Math.round(joules)} J)`;
  const remarks = [
    ...(shared ? ["its share of shared nodes"] : []),
    ...(partial ? [partialNids.length > 0 ? `partial on ${nameNids(partialNids)}` : "partial"] : []),
  ];
  return [`${amount} from ${source === "rur" ? "RUR" : "the counters"}`, ...remarks].join(", ");
}
