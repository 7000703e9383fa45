// `jobgauge/parasol`. All of it must keep working in every later release.
import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { check, checkOptions, FUNCTION, isText, type Rule } from "../base/settings/check-options.js";
import { PATH, text, time, wholeNumber } from "../base/settings/kinds.js";
import { type Optional, type SettingsOf, settingsFromOptions } from "../base/settings/setting.js";
import { LONGEST_TIMER_MS } from "../base/units.js";
import { Batch, type RunningJob, survey } from "../parasol/batch.js";
import { commandBytes, type JobResult, MOST_COMMAND_BYTES } from "../parasol/job.js";
import { DEFAULT_SETTINGS, DRIVER_SETTINGS, JOB_SETTINGS, type Settings } from "../parasol/settings.js";
import { COMMAND } from "./spawn-rules.js";

export type { JobResult, RunningJob };

export type DriverOptions = Pick<Settings, "dir"> & Optional<Settings>;

export interface JobOptions extends Optional<SettingsOf<typeof JOB_SETTINGS>> {
  /** A string is run by `/bin/sh` on the node. An array is a program and its arguments, with no shell. */
  command: string | readonly string[];
  /**
   * The default is a new id. If the run has a job with this id that was not killed, the submission is ignored, or is
   * refused if `command` or `cwd` differs.
   */
  id?: string | undefined;
  /** The folder in which the job runs. The default is this process's. */
  cwd?: string | undefined;
  /** This file is replaced by the job's standard output and error. The default is a file in the driver's folder. */
  log?: string | undefined;
}

/** A driver keeps the process alive while it has unfinished jobs. Iterating calls `next()` until that gives null. */
export interface Driver extends AsyncIterable<JobResult> {
  /** Resolves with the job's id once it is recorded. It goes to the hub when `maxCpus` leaves room. */
  submit(job: JobOptions): Promise<string>;
  /** Resolves once none of these jobs can be running, with the ids of those that were killed. The rest have results. */
  kill(ids: readonly string[]): Promise<string[]>;
  /** Gives the ids of the jobs that have not finished: held back, queued or running. */
  issued(): Promise<string[]>;
  /** Gives the jobs that have started on a node and show signs of life. */
  running(): Promise<RunningJob[]>;
  /**
   * Gives the next finished job. Each is given once, whichever driver on this folder asks. The result is null when
   * the time is up or the driver is closed, and with no time limit, when no job is left.
   */
  next(options?: { timeoutMs?: number | undefined }): Promise<JobResult | null>;
  /** Gives every result of the run, whether or not `next` has given it. */
  finished(): Promise<JobResult[]>;
  /** Lets go of the folder. Jobs go on running, and the next driver on the folder picks them up. */
  close(): Promise<void>;
}

const MOST_PATH_BYTES = 4095;

const SHORT_PATH = text(
  `a path of at most ${MOST_PATH_BYTES} bytes`,
  (path) => path !== "" && Buffer.byteLength(path) <= MOST_PATH_BYTES,
);
const ID = text("a string of 1 to 256 characters", (id) => id.length >= 1 && id.length <= 256);
const IDS: Rule = { expected: "an array of job ids", accepts: (value) => Array.isArray(value) && value.every(isText) };

const JOB_RULES = {
  command: {
    expected: `a shell command, or ${COMMAND.expected}`,
    accepts: (value) => (isText(value) ? value.trim() !== "" : COMMAND.accepts(value)),
  },
  id: ID,
  cwd: SHORT_PATH,
  log: SHORT_PATH,
} satisfies Record<string, Rule>;

async function submit(batch: Batch, job: JobOptions): Promise<string> {
  const settings = settingsFromOptions(job, JOB_SETTINGS, JOB_RULES);
  check("command", job.command, JOB_RULES.command);
  const request = {
    command: typeof job.command === "string" ? job.command : [...job.command],
    cpus: settings.cpus,
    memoryBytes: settings.memoryBytes ?? batch.capacity.defaultBytes,
    env: { ...settings.env },
    cwd: resolve(job.cwd ?? "."),
    log: job.log === undefined ? null : resolve(job.log),
  };
  check(
    "command and env",
    commandBytes(request),
    wholeNumber(0, MOST_COMMAND_BYTES, `${MOST_COMMAND_BYTES} bytes at most`),
  );
  const id = job.id ?? randomUUID();
  await batch.submit(id, request);
  return id;
}

/** Picks up the run that is in `dir`, or begins one. One driver at a time can have a folder. */
export async function openDriver(options: DriverOptions): Promise<Driver> {
  const settings = {
    ...settingsFromOptions(options, DRIVER_SETTINGS, { dir: PATH, warn: FUNCTION }),
    dir: options.dir,
    warn: options.warn ?? DEFAULT_SETTINGS.warn,
  };
  check("dir", settings.dir, PATH);
  const batch = await Batch.open(settings, await survey(settings));
  batch.start();
  return {
    submit: (job) => submit(batch, job),
    async kill(ids) {
      check("ids", ids, IDS);
      return batch.kill(ids);
    },
    issued: async () => batch.issued(),
    running: async () => batch.running(),
    async next(limit = {}) {
      checkOptions(limit, { timeoutMs: time(0, LONGEST_TIMER_MS) });
      return batch.next(limit.timeoutMs);
    },
    finished: async () => Array.from(batch.jobs.values()).flatMap((job) => (job.ending ? [batch.resultOf(job)] : [])),
    close: () => batch.close(),
    async *[Symbol.asyncIterator]() {
      for (let result = await batch.next(); result; result = await batch.next()) yield result;
    },
  };
}
