// What has to be said about a figure, once, for every part of jobgauge to carry it.
import type { CgroupField, Fold, ReaderValue } from "../../base/addon/target-types.js";

/** A number in one of a cgroup's files. native/core/cgroup/field_probe.hpp shows the shapes of file. */
export interface CgroupSource extends Partial<CgroupField> {
  file: string;
}

export interface Figure {
  /** A counter is the last reading less the first. A peak is the highest reading. */
  fold: Exclude<Fold, "latest">;
  /** Where each kind of target has the figure. It is null for a kind that is left out. */
  from: { cgroupV1?: CgroupSource | ReaderValue; cgroupV2?: CgroupSource | ReaderValue; tree?: ReaderValue };
  /** What follows the value in a sentence, and heads its column on the page: "12 MiB read". */
  label: string;
  format: (value: number) => string;
  /** The terminal's table mentions the figure from this value up. */
  notableFrom: number;
  /** The name of its CSV column, and of its metric. */
  column: string;
  /** A sentence for the metric's help. */
  help: string;
}

/** Figures, laid out as they are in a summary: by themselves, or in a group such as `io`. */
export type FigureLayout = Record<string, Figure | Record<string, Figure>>;

/** Gives a description its type, so that a layout can be told from the figures in it. */
export function figure(description: Figure): Figure {
  return description;
}

export interface PlacedFigure extends Figure {
  /** The figure's path in a summary, such as "io.readBytes". Recordings store it as the name of the channel. */
  name: string;
  group: string | null;
  key: string;
}

function isFigure(entry: FigureLayout[string]): entry is Figure {
  return typeof entry.fold === "string";
}

export function figuresIn(layout: FigureLayout): PlacedFigure[] {
  return Object.entries(layout).flatMap(([outer, entry]): PlacedFigure[] =>
    isFigure(entry)
      ? [{ ...entry, name: outer, group: null, key: outer }]
      : Object.entries(entry).map(([key, inner]) => ({ ...inner, name: `${outer}.${key}`, group: outer, key })),
  );
}

type Values<Layout> = { [Key in keyof Layout]: Layout[Key] extends Figure ? number | null : Values<Layout[Key]> };

/** The part of a summary that these layouts describe. */
export type ValuesOf<Layouts> = Layouts extends readonly [infer First, ...infer Rest]
  ? Values<First> & ValuesOf<Rest>
  : unknown;
