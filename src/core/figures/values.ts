// Reads and writes the described figures of a summary or a phase by their descriptions.
import type { PlacedFigure } from "./figure.js";
import { type DescribedFigures, FIGURES } from "./index.js";

function holderOf({ group }: PlacedFigure, figures: object): object {
  return group === null ? figures : Reflect.get(figures, group);
}

export function valueOf(figure: PlacedFigure, figures: DescribedFigures): number | null {
  return Reflect.get(holderOf(figure, figures), figure.key);
}

/** Adds every described figure to `figures`. One can join a group that is there already, such as `memory`. */
export function addDescribed<Others extends object>(
  figures: Others,
  valueFor: (figure: PlacedFigure) => number | null,
): asserts figures is Others & DescribedFigures {
  for (const figure of FIGURES) {
    const { group, key } = figure;
    if (group !== null && !(group in figures)) Reflect.set(figures, group, {});
    Reflect.set(holderOf(figure, figures), key, valueFor(figure));
  }
}
