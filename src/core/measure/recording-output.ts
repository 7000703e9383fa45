// --record: a recorder, its file, and what the user is told about them.
import { openSync, unlinkSync } from "node:fs";
import { addon } from "../../base/addon/load.js";
import { type Console, complain } from "../../base/command-line/console.js";
import { errnoName, JobgaugeError, messageOf } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import { FileSink, type SinkOutcome } from "../recording/file-sink.js";
import { Recorder } from "../recording/recorder.js";
import { OutputFile } from "../report/output-file.js";
import type { Summary } from "../sampling/summary.js";

/** How long a job that has ended is kept waiting by a disk that takes nothing. */
const PATIENCE_MS = 5000;

export interface RecordFlags {
  resolution?: number;
  overwrite?: boolean;
}

/** Making the file is the check, so that of two tasks given one name, only one can have it. */
function create(name: string, mayExist: boolean): number | undefined {
  try {
    return openSync(name, "wx");
  } catch (error) {
    if (errnoName(error) !== "EEXIST") throw error;
    if (mayExist) return undefined;
    throw new Error("it exists already. Add --overwrite, or put %j or %t in its name", { cause: error });
  }
}

export class Recording {
  readonly recorder: Recorder;
  readonly file: OutputFile;
  readonly #console: Console;
  readonly #createdFd: number | undefined;
  /** This is null if the file could not be opened after all. */
  #sink: FileSink | null | undefined;

  /** Throws OUTPUT_UNWRITABLE. A file that is to be overwritten is left alone until sampling begins. */
  constructor(name: string, flags: RecordFlags, console: Console, holderPid: number) {
    this.#console = console;
    this.file = new OutputFile("--record", name, console, holderPid);
    if (this.file.sharedFd !== null && addon().isTerminal(this.file.sharedFd)) {
      throw new JobgaugeError("OUTPUT_UNWRITABLE", "--record: a recording is binary, and cannot go to a terminal");
    }
    if (this.file.isRegular) this.#createdFd = this.file.guarded(() => create(name, flags.overwrite ?? false));
    const resolutionSeconds = flags.resolution === undefined ? undefined : flags.resolution / 1000;
    this.recorder = new Recorder((bytes, markBytes) => this.#open()?.write(bytes, markBytes), { resolutionSeconds });
  }

  /** Gives the recording up, when nothing was measured after all. */
  discard(): void {
    try {
      if (this.#createdFd !== undefined) unlinkSync(this.file.name);
    } catch {
      // Why nothing was measured matters more.
    }
  }

  async end(summary: Summary): Promise<SinkOutcome> {
    this.recorder.end(summary);
    return (await this.#sink?.finish(PATIENCE_MS, this.file.sharedFd === null)) ?? "failed";
  }

  #open(): FileSink | null {
    if (this.#sink !== undefined) return this.#sink;
    const stop = (reason: string): void =>
      complain(this.#console, `the recording ${printable(this.file.name)} has stopped: ${reason}`);
    try {
      this.#sink = new FileSink(this.#createdFd ?? this.file.open(), stop);
    } catch (error) {
      this.#sink = null;
      stop(messageOf(error));
    }
    return this.#sink;
  }
}
