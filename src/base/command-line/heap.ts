/** Stops V8 from growing its young generation, which only wastes memory in a command whose objects are short-lived. */
export function keepHeapSmall(): void {
  // The module is loaded only now, because it would slow the start of `run`.
  process.getBuiltinModule("node:v8").setFlagsFromString("--semi-space-growth-factor=1");
}

/** Stops V8 from optimising. In a process that works in rare bursts, that takes more CPU time than it ever saves. */
export function spareTheOptimiser(): void {
  process.getBuiltinModule("node:v8").setFlagsFromString("--no-opt");
}
