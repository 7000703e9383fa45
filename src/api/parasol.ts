// `jobgauge/parasol`. All of it must keep working in every later release.
import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import {
  BOOLEAN,
  check,
  checkOptions,
  FUNCTION,
  isText,
  OBJECT,
  type Optional,
  PATH,
  type Rule,
  settled,
  textThat,
  wholeNumber,
} from "../base/settings/check-options.js";
import { LONGEST_TIMER_MS } from "../base/units.js";
import { Batch, type RunningJob, survey } from "../parasol/batch.js";
import { commandBytes, type JobResult, LEAST_MEMORY_BYTES, MOST_COMMAND_BYTES } from "../parasol/job.js";
import {
  DEFAULT_SETTINGS,
  HOST_NAME,
  LEAST_HEARTBEAT_MS,
  MOST_HEARTBEAT_MS,
  type Settings,
  VARIABLE_NAME,
} from "../parasol/settings.js";
import { COMMAND } from "./spawn-rules.js";

export type { JobResult, RunningJob };

export type DriverOptions = Pick<Settings, "dir"> & Optional<Settings>;

export interface JobOptions {
  /** A string is run by `/bin/sh` on the node. An array is a program and its arguments, with no shell. */
  command: string | readonly string[];
  /**
   * The default is a new one. Unless that job was killed, an id that the run has is ignored, or refused if `command`
   * or `cwd` differs.
   */
  id?: string | undefined;
  /** Parasol limits the address space of each process to this. The default is the hub's. */
  memoryBytes?: number | undefined;
  /** The default is 1. */
  cpus?: number | undefined;
  /** Added to the node's environment. Nothing else comes from this process. */
  env?: Record<string, string> | undefined;
  /** The default is this process's. */
  cwd?: string | undefined;
  /** Replaced by the job's standard output and error. The default is a file in the driver's folder. */
  log?: string | undefined;
}

/** It keeps the process alive while it has unfinished jobs. Iterating calls `next()` until that gives null. */
export interface Driver extends AsyncIterable<JobResult> {
  /** Resolves with the job's id once it is recorded. It goes to the hub when `maxCpus` leaves room. */
  submit(job: JobOptions): Promise<string>;
  /** Resolves once none of these can be running, with the ids of those that were killed. The rest have results. */
  kill(ids: readonly string[]): Promise<string[]>;
  /** The ids of the jobs that have not finished: held back, queued or running. */
  issued(): Promise<string[]>;
  /** The jobs that have started on a node and show signs of life. */
  running(): Promise<RunningJob[]>;
  /**
   * The next finished job. Each is given once, whichever driver on this folder asks. Null when the time is up or the
   * driver is closed, and with no time limit, when no job is left.
   */
  next(options?: { timeoutMs?: number | undefined }): Promise<JobResult | null>;
  /** Every result of the run, whether or not `next` has given it. */
  finished(): Promise<JobResult[]>;
  /** Lets go of the folder. Jobs go on running, and the next driver on the folder picks them up. */
  close(): Promise<void>;
}

const MOST_PATH_BYTES = 4095;

const COUNT = wholeNumber(1, Number.MAX_SAFE_INTEGER, "a whole number, at least 1");
const SHORT_PATH: Rule = {
  expected: `a path of at most ${MOST_PATH_BYTES} bytes`,
  accepts: (value) => isText(value) && value !== "" && Buffer.byteLength(value) <= MOST_PATH_BYTES,
};
const ID: Rule = {
  expected: "a string of 1 to 256 characters",
  accepts: (value) => isText(value) && value.length >= 1 && value.length <= 256,
};
const IDS: Rule = { expected: "an array of job ids", accepts: (value) => Array.isArray(value) && value.every(isText) };

const DRIVER_RULES: Record<keyof DriverOptions, Rule> = {
  dir: PATH,
  maxCpus: { ...COUNT, accepts: (value) => value === Infinity || COUNT.accepts(value) },
  fresh: BOOLEAN,
  program: PATH,
  host: textThat("a host's name or address", (text) => HOST_NAME.test(text)),
  launcher: PATH,
  heartbeatMs: wholeNumber(LEAST_HEARTBEAT_MS, MOST_HEARTBEAT_MS, "a whole number from 100 to 3,600,000"),
  searchIntervalMs: wholeNumber(100, Number.MAX_SAFE_INTEGER, "a whole number, at least 100"),
  warn: FUNCTION,
};

const JOB_RULES: Record<keyof JobOptions, Rule> = {
  command: {
    expected: `a shell command, or ${COMMAND.expected}`,
    accepts: (value) => (isText(value) ? value.trim() !== "" : COMMAND.accepts(value)),
  },
  id: ID,
  memoryBytes: wholeNumber(LEAST_MEMORY_BYTES, Number.MAX_SAFE_INTEGER, "a whole number of bytes, at least 16 MiB"),
  cpus: COUNT,
  env: {
    expected: "an object of strings, with names that a shell allows",
    accepts: (value) =>
      OBJECT.accepts(value) &&
      Object.entries(value ?? {}).every(([name, text]) => VARIABLE_NAME.test(name) && isText(text)),
  },
  cwd: SHORT_PATH,
  log: SHORT_PATH,
};

const NEXT_RULES = {
  timeoutMs: {
    expected: `a number from 0 to ${LONGEST_TIMER_MS}`,
    accepts: (value) => typeof value === "number" && value >= 0 && value <= LONGEST_TIMER_MS,
  },
} satisfies Record<string, Rule>;

async function submit(batch: Batch, job: JobOptions): Promise<string> {
  checkOptions(job, JOB_RULES);
  check("command", job.command, JOB_RULES.command);
  const request = {
    command: typeof job.command === "string" ? job.command : [...job.command],
    cpus: job.cpus ?? 1,
    memoryBytes: job.memoryBytes ?? batch.capacity.defaultBytes,
    env: { ...job.env },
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
  const settings = { ...settled(options, DRIVER_RULES, DEFAULT_SETTINGS), dir: options.dir };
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
      checkOptions(limit, NEXT_RULES);
      return batch.next(limit.timeoutMs);
    },
    finished: async () => Array.from(batch.jobs.values()).flatMap((job) => (job.ending ? [batch.resultOf(job)] : [])),
    close: () => batch.close(),
    async *[Symbol.asyncIterator]() {
      for (let result = await batch.next(); result; result = await batch.next()) yield result;
    },
  };
}
