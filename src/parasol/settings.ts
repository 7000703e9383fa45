// The settings of the Parasol driver, of each job, and of a job list.
import { launcherPath } from "../base/package-files.js";
import { isText, OBJECT } from "../base/settings/check-options.js";
import {
  BOOLEAN,
  type Kind,
  number,
  PATH,
  size,
  text,
  time,
  UNBOUNDED,
  whole,
  wholeNumber,
} from "../base/settings/kinds.js";
import { defaultsOf, type SettingsOf, setting } from "../base/settings/setting.js";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../base/units.js";
import { LEAST_MEMORY_BYTES } from "./job.js";

const CPU_COUNT = wholeNumber(1, UNBOUNDED);
const HOST_NAME = text("a host's name or address", (given) => /^[\w.:-]{1,253}$/.test(given));

export const DRIVER_SETTINGS = {
  /** Jobs are held back while the CPUs of those on the hub, queued or running, would pass this. */
  maxCpus: setting(CPU_COUNT, {
    default: Infinity,
    flag: "--max-cpus <n>",
    help: "hold jobs back while so many CPUs are queued or running",
  }),
  /** Kill the jobs of the run that is in `dir`, delete its results and logs, and begin anew. */
  fresh: setting(BOOLEAN, {
    default: false,
    flag: "--fresh",
    help: "kill the jobs of the run that is in --dir, delete its results and logs, and begin anew",
  }),
  /** The name or path of the `parasol` program. */
  program: setting(PATH, {
    default: "parasol",
    flag: "--parasol <path>",
    help: "the parasol program",
    defaultHelp: "look on PATH",
  }),
  /** The host on which the hub runs. */
  host: setting(HOST_NAME, { default: "localhost", flag: "--host <name>", help: "where the hub runs" }),
  /** The path of the `jobgauge` command on the nodes. */
  launcher: setting(PATH, {
    default: launcherPath,
    flag: "--launcher <path>",
    help: "where the jobgauge command is on the nodes",
    defaultHelp: "as here",
  }),
  /** How often a running job shows that it is alive, and how long one is given between SIGTERM and SIGKILL. */
  heartbeatMs: setting(whole(time(100, HOUR_MS)), {
    default: 5 * SECOND_MS,
    flag: "--heartbeat <time>",
    help: "how often a running job shows that it is alive",
  }),
  /** The longest time between searches for lost jobs. A sign of trouble brings one on sooner. */
  searchIntervalMs: setting(whole(time(100, UNBOUNDED)), { default: 30 * MINUTE_MS }),
};

export interface Settings extends SettingsOf<typeof DRIVER_SETTINGS> {
  /** The folder in which the run is kept. The nodes must see it at the same path. */
  dir: string;
  /** This function gets each warning as a line. */
  warn: (line: string) => void;
}

export const DEFAULT_SETTINGS: Omit<Settings, "dir"> = { ...defaultsOf(DRIVER_SETTINGS), warn: () => {} };

/** A flag gives one variable, as NAME=VALUE or as the name of one of our own. */
const VARIABLES: Kind<Record<string, string>> = {
  expected: "an object of strings, with names that a shell allows",
  accepts: (variables) =>
    OBJECT.accepts(variables) &&
    Object.entries(variables ?? {}).every(([name, value]) => /^[A-Za-z_]\w*$/.test(name) && isText(value)),
  read(typed) {
    const [name = "", ...rest] = String(typed).split("=");
    const value = rest.length > 0 ? rest.join("=") : process.env[name];
    if (value !== undefined && VARIABLES.accepts({ [name]: value })) return { [name]: value };
    throw new Error("Expected NAME=VALUE, or the name of a variable that is set.");
  },
  spell: () => "",
  join: (earlier, later) => ({ ...earlier, ...later }),
};

export const JOB_SETTINGS = {
  /** Parasol limits the address space of each process to this. The default is the hub's. */
  memoryBytes: setting(whole(size(LEAST_MEMORY_BYTES)), {
    default: undefined,
    flag: "--ram <size>",
    help: "memory for each job, as a limit on address space",
    defaultHelp: "the hub's",
  }),
  /** How many CPUs the job asks for. */
  cpus: setting(CPU_COUNT, { default: 1, flag: "--cpu <n>", help: "CPUs for each job" }),
  /** These variables are added to the node's environment. Nothing else comes from this process. */
  env: setting(VARIABLES, {
    default: {},
    flag: "--env <name[=value]>",
    help: "set a variable for the jobs, or pass on one of yours; repeatable",
  }),
};

/** A job list gives its jobs one environment, and one size unless a line has its own. It can retry them. */
export const LIST_SETTINGS = {
  ...JOB_SETTINGS,
  retries: setting(wholeNumber(0, 100), {
    default: 0,
    flag: "--retries <n>",
    help: "run a job that fails again, up to so many times",
  }),
  memoryFactor: setting(number(1, 100), {
    default: 1,
    flag: "--ram-factor <x>",
    help: "multiply the memory by this at each retry",
  }),
};
