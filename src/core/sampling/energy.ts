import type { EnergyTotal } from "../../base/addon/energy-types.js";
import type { Energy } from "./summary.js";

/** A counter that was missed for less of the time than this is as good as whole. */
const NEGLIGIBLE = 0.001;

const roundToMicrojoule = (joules: number): number => Math.round(joules * 1e6) / 1e6;

/** A kind that showed nothing in between, and was missed too, is left out. Null if all are. */
export function energyBetween(wallSeconds: number, start: EnergyTotal[] = [], end: EnergyTotal[] = []): Energy | null {
  const kinds = end.map((total) => {
    const before = start.find(({ kind }) => kind === total.kind);
    const gain = (key: "joules" | "nodeJoules" | "missedSeconds"): number =>
      Math.max(total[key] - (before?.[key] ?? 0), 0);
    return {
      kind: total.kind,
      joules: gain("joules"),
      nodeJoules: gain("nodeJoules"),
      missedSeconds: gain("missedSeconds"),
    };
  });
  const sources = kinds
    .filter(({ nodeJoules, missedSeconds }) => nodeJoules > 0 || missedSeconds === 0)
    .map(({ kind, joules, nodeJoules }) => ({
      kind,
      joules: roundToMicrojoule(joules),
      share: nodeJoules > 0 ? Math.round((joules / nodeJoules) * 1e6) / 1e6 : 1,
    }));
  if (sources.length === 0) return null;
  return {
    joules: roundToMicrojoule(sources.reduce((sum, { joules }) => sum + joules, 0)),
    partial: kinds.some(({ missedSeconds }) => missedSeconds > wallSeconds * NEGLIGIBLE),
    sources,
  };
}
