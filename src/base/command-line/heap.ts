import { setFlagsFromString } from "node:v8";

/** For a command whose garbage dies young. Left alone, V8 would still give that more and more room. */
export function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
}
