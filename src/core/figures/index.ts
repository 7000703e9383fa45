// The list of described figures. docs/architecture.md says how to add one.
import { figuresIn, type PlacedFigure, type ValuesOf } from "./figure.js";
import { fileCache } from "./file-cache.js";
import { io } from "./io.js";
import { majorFaults } from "./major-faults.js";
import { others } from "./others.js";
import { suspension } from "./suspension.js";
import { waits } from "./waits.js";

/** CSV columns are in this order, so a new figure goes at the end. */
const LAYOUTS = [majorFaults, io, fileCache, others, suspension, waits] as const;

export const FIGURES: readonly PlacedFigure[] = LAYOUTS.flatMap(figuresIn);

export type DescribedFigures = ValuesOf<typeof LAYOUTS>;
