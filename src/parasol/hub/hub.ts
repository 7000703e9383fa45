// Talks to the Parasol hub through the `parasol` program.
import { resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import pRetry from "p-retry";
import { hasCode, JobgaugeError, messageOf } from "../../base/errors.js";
import { type ProgramOptions, type ProgramResult, programFailure, runProgram, tryProgram } from "../../base/program.js";
import { MiB } from "../../base/units.js";
import { type Capacity, parseCapacity, type Size } from "./capacity.js";
import { type HubStatus, type ListedJob, parseJobs, parseSickHosts, parseStatus } from "./listings.js";

/**
 * One job for the hub. The hub splits its messages at white space and cuts long ones short, so the caller must keep the
 * paths short and free of white space.
 */
export interface Submission extends Size {
  command: string;
  cwd: string;
  /** The absolute path of the results file. To the hub, this is also the name of the batch. */
  results: string;
}

export interface Receipt {
  /** The commands that were given an id. Any other may or may not have been accepted. */
  confirmed: Set<string>;
  /** Whether the hub refused a job because too many jobs of its batch have failed. */
  sick: boolean;
  failure: JobgaugeError | null;
}

// The client gives up by itself on a hub that is down, but waits for ever for one that dies while it answers.
const TIMEOUT_SECONDS = 60;
const LISTING = { timeoutMs: 300_000, maxOutputBytes: 480 * MiB };
/** After so long, `#ask` checks whether an answer can still come. */
const OVERDUE_MS = 5000;
const CLIENTS_AT_ONCE = 4;
/** The client passes one word on to the hub, which takes every id in it. The client's buffer holds 512 bytes. */
const IDS_IN_A_REMOVAL = 45;

/** Every method throws SERVICE_DOWN if the hub does not answer. */
export class Hub {
  readonly #program: string;
  readonly #host: string;

  constructor(program: string, host: string) {
    // A relative path is resolved now, because the program is run in another folder.
    this.#program = program.includes("/") ? resolve(program) : program;
    this.#host = host;
  }

  capacity(): Promise<Capacity> {
    return this.#read(["plan"], parseCapacity);
  }

  status(): Promise<HubStatus> {
    return this.#read(["status"], parseStatus);
  }

  /** Lists every user's jobs. This is costly: the hub does nothing else while it sends a packet for each. */
  jobs(): Promise<ListedJob[]> {
    return this.#read(["-extended", "list", "jobs"], parseJobs, LISTING);
  }

  sickHosts(): Promise<string[]> {
    return this.#read(["list", "sick"], parseSickHosts);
  }

  async clearSick(results: string): Promise<void> {
    await this.#read([`-results=${results}`, "clear", "sick"], String);
  }

  /** Has the hub plan at once. A batch whose queue was empty otherwise waits up to 15 s for its turn. */
  async schedule(): Promise<void> {
    await this.#read(["ping"], String);
  }

  /** Submits jobs. It tries each once at most, and gives up at the first that fails. */
  async add(submissions: Submission[]): Promise<Receipt> {
    const result = await this.#runEach(
      submissions.map(({ command, cwd, results, cpus, memoryBytes }) => {
        const options = ["-verbose", `-dir=${cwd}`, `-results=${results}`, `-cpu=${cpus}`, `-ram=${memoryBytes}`];
        return [...options, "add", "job", command];
      }),
      CLIENTS_AT_ONCE,
    );
    const receipts = result.stdout.matchAll(/^your job [1-9]\d* \("(.*)"\) has been submitted$/gm);
    const confirmed = new Set(Array.from(receipts, ([, command = ""]) => command));
    const failed = submissions.some(({ command }) => !confirmed.has(command));
    const failure = failed ? this.#down(programFailure(this.#program, ["add", "job"], result)) : null;
    return { confirmed, sick: result.stderr.includes("sick batch"), failure };
  }

  /**
   * Asks the hub to remove jobs, in this order. Only a listing shows whether that has worked. The hub does not check whose jobs they
   * are.
   */
  async remove(hubIds: number[]): Promise<void> {
    const lists: string[][] = [];
    for (let from = 0; from < hubIds.length; from += IDS_IN_A_REMOVAL) {
      lists.push(["remove", "job", hubIds.slice(from, from + IDS_IN_A_REMOVAL).join(" ")]);
    }
    await this.#runEach(lists, 1);
  }

  #read<T>(words: string[], parse: (text: string) => T | null, limits?: typeof LISTING): Promise<T> {
    // The client keeps the name of its working folder in a small buffer, which a deep one would overflow.
    const options = { timeoutMs: TIMEOUT_SECONDS * 1000, cwd: "/", ...limits };
    const once = async (): Promise<T> => {
      const reply = parse(await this.#ask(words, options));
      if (reply === null) throw new JobgaugeError("REPLY_INVALID", `parasol ${words.join(" ")} printed too little`);
      return reply;
    };
    return pRetry(once, { retries: 1, minTimeout: 100 }).catch((error: unknown) => {
      if (!hasCode(error, "PROGRAM_NOT_FOUND")) throw this.#down(error);
      throw new JobgaugeError(error.code, `${error.message}. Put Parasol's programs on PATH, or name the program.`, {
        cause: error,
      });
    });
  }

  /**
   * Runs the client, and ends it if its answer has been lost. The hub answers requests in order, so that is the case if
   * a later request has ended, whether a new hub answered it or none did.
   */
  async #ask(words: string[], options: ProgramOptions): Promise<string> {
    const [ended, lost] = [new AbortController(), new AbortController()];
    const run = (request: string[]): Promise<string> =>
      runProgram(this.#program, [`-host=${this.#host}`, ...request], { ...options, signal: lost.signal });
    const watch = async (): Promise<never> => {
      const later: Promise<unknown>[] = [];
      // A later request can be lost along with the first, so more are made, at growing intervals.
      for (let ms = OVERDUE_MS; await Promise.race([pause(ms, "due", { signal: ended.signal }), ...later]); ms *= 2) {
        later.push(
          run(["status"]).then(
            () => null,
            () => null,
          ),
        );
      }
      await pause(OVERDUE_MS, null, { signal: ended.signal });
      lost.abort();
      throw new JobgaugeError("PROGRAM_TIMED_OUT", `the answer to parasol ${words.join(" ")} was lost`);
    };
    return Promise.race([run(words), watch()]).finally(() => ended.abort());
  }

  /**
   * Runs the client once for each list of words, all of one length. Starting a program costs Node several times
   * what it costs xargs. `timeout` ends the clients along with xargs, and leaves us what they had printed.
   */
  async #runEach(lists: string[][], atOnce: number): Promise<ProgramResult> {
    const seconds = TIMEOUT_SECONDS + Math.ceil(lists.length / 20);
    const xargs = ["xargs", "-0", "-r", "-x", `-n${lists[0]?.length ?? 1}`, `-P${atOnce}`];
    const input = lists.flatMap((words) => words.map((word) => `${word}\0`)).join("");
    const words = [String(seconds), ...xargs, this.#program, `-host=${this.#host}`];
    return tryProgram("timeout", words, { timeoutMs: (seconds + 5) * 1000, cwd: "/", input }).catch((error) => {
      throw this.#down(error);
    });
  }

  #down(cause: unknown): JobgaugeError {
    const message = `the Parasol hub on ${this.#host} does not answer (${messageOf(cause)})`;
    return new JobgaugeError("SERVICE_DOWN", message, { cause });
  }
}
