// --record: a recorder and its file.
import { addon } from "../../base/addon/load.js";
import { JobgaugeError } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import { FileSink, type SinkOutcome } from "../recording/file-sink.js";
import { Recorder } from "../recording/recorder.js";
import type { OutputFile } from "../report/output-file.js";
import type { Summary } from "../sampling/summary.js";

/** How long a job that has ended is kept waiting by a disk that takes nothing. */
const PATIENCE_MS = 5000;

export interface RecordFlags {
  resolution?: number | undefined;
  overwrite?: boolean | undefined;
}

export class Recording {
  readonly recorder: Recorder;
  readonly file: OutputFile;
  readonly #sink: FileSink;

  /**
   * Throws OUTPUT_UNWRITABLE, whose cause is EEXIST if the file may not be replaced. Making the file is the check, so
   * that of two tasks given one name, only one can have it. `warn` is told if the recording stops.
   */
  constructor(file: OutputFile, { resolution, overwrite }: RecordFlags, warn: (problem: string) => void) {
    this.file = file;
    if (file.sharedFd !== null && addon().isTerminal(file.sharedFd)) {
      throw new JobgaugeError("OUTPUT_UNWRITABLE", "--record: a recording is binary, and cannot go to a terminal");
    }
    if (overwrite) file.regular?.setAside();
    this.#sink = new FileSink(file.open(overwrite ? "w" : "wx"), (reason) =>
      warn(`the recording ${printable(file.name)} has stopped: ${reason}`),
    );
    const resolutionSeconds = resolution === undefined ? undefined : resolution / 1000;
    this.recorder = new Recorder((bytes, markBytes) => this.#sink.write(bytes, markBytes), {
      resolutionSeconds,
      keepsSlices: true,
    });
  }

  /** Gives the recording up, when nothing was measured after all. */
  discard(): void {
    this.file.regular?.putBack();
    void this.#finish();
  }

  async end(summary: Summary): Promise<SinkOutcome> {
    this.recorder.end(summary);
    const outcome = await this.#finish();
    if (outcome === "written") this.file.regular?.dropEarlier();
    return outcome;
  }

  #finish(): Promise<SinkOutcome> {
    return this.#sink.finish(PATIENCE_MS, this.file.sharedFd === null);
  }
}
