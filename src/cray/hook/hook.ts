// Handles one event of the OpenPBS hook. A stage that fails is logged, and the rest still run.

import { HookContext, type HookSetup } from "./context.js";
import type { HookEvent } from "./event.js";
import { reconcileCaps } from "./hook-caps.js";
import { charge, logFigure, report } from "./hook-energy.js";
import { takeRur } from "./hook-rur.js";

export async function handleEvent(event: HookEvent, setup: HookSetup): Promise<void> {
  const context = new HookContext(event, setup);
  // The epilogue is the last chance to tell PBS the energy, so it reports early too, in case it is cut short.
  const stages =
    event.type === "epilogue"
      ? [charge, report, reconcileCaps, takeRur, report, logFigure]
      : [charge, reconcileCaps, takeRur, report];
  for (const stage of stages) await context.attempt(async () => stage(context));
}
