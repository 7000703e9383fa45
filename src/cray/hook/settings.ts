import { join } from "node:path";
import type { PbsFolders } from "../../clients/pbs/conf.js";

export interface PowerSettings {
  /** Null for a folder in this host's mom_priv. */
  stateDir: string | null;
  rurWaitMs: number;
  /** How long a finished job stays in the ledger. */
  keepMs: number;
}

export const DEFAULT_POWER: PowerSettings = { stateDir: null, rurWaitMs: 5000, keepMs: 7 * 86_400_000 };

export function defaultStateDir({ momHome }: PbsFolders): string {
  return join(momHome, "mom_priv", "jobgauge-power");
}
