import { setFlagsFromString } from "node:v8";

/** Stops V8 from growing its young generation, which only wastes memory in a command whose objects are short-lived. */
export function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
}
