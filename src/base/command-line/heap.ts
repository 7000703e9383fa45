/** Stops V8 from growing its young generation, which only wastes memory in a command whose objects are short-lived. */
export function keepHeapSmall(): void {
  // The module is loaded only now, because it would slow the start of `run`.
  process.getBuiltinModule("node:v8").setFlagsFromString("--semi-space-growth-factor=1");
}
