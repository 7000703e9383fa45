// The list of schedulers. docs/architecture.md says how to add one.
import { pbs } from "./pbs.js";
import type { Scheduler } from "./scheduler.js";
import { slurm } from "./slurm.js";
import { torque } from "./torque.js";

const LIST = [slurm, pbs, torque] as const;

export type SchedulerId = (typeof LIST)[number]["id"];

/** Where two of them claim a path or an environment, the earlier one has it. */
export const SCHEDULERS: readonly Scheduler<SchedulerId>[] = LIST;
