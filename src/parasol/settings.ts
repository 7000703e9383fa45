import { launcherPath } from "../base/package-files.js";

export interface Settings {
  /** Where the run is kept. The nodes must see it at the same path. */
  dir: string;
  /** Jobs are held back while the CPUs of those on the hub, queued or running, would pass this. */
  maxCpus: number;
  /** Kill the jobs of the run that is in `dir`, delete its results and logs, and begin anew. */
  fresh: boolean;
  /** The `parasol` program. */
  program: string;
  /** Where the hub runs. */
  host: string;
  /** The path of the `jobgauge` command on the nodes. */
  launcher: string;
  /** How often a running job shows that it is alive, and how long one is given between SIGTERM and SIGKILL. */
  heartbeatMs: number;
  /** The longest time between searches for lost jobs. A sign of trouble brings one on sooner. */
  searchIntervalMs: number;
  /** Gets each warning as a line. */
  warn: (line: string) => void;
}

export const DEFAULT_SETTINGS: Omit<Settings, "dir"> = {
  maxCpus: Infinity,
  fresh: false,
  program: "parasol",
  host: "localhost",
  launcher: launcherPath,
  heartbeatMs: 5000,
  searchIntervalMs: 30 * 60_000,
  warn: () => {},
};

export const LEAST_HEARTBEAT_MS = 100;
export const MOST_HEARTBEAT_MS = 3_600_000;

export const HOST_NAME = /^[\w.:-]{1,253}$/;
export const VARIABLE_NAME = /^[A-Za-z_]\w*$/;
