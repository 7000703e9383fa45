// The options with which `measure` and `watch` keep a recording.
import { JobgaugeError } from "../base/errors.js";
import { BOOLEAN, PATH, POSITIVE_TIME } from "../base/settings/kinds.js";
import { Recording } from "../core/measure/recording-output.js";
import { OutputFile } from "../core/report/output-file.js";
import type { Follower } from "../core/sampling/follower.js";
import type { Summary } from "../core/sampling/summary.js";

export interface RecordOptions {
  /** Keep a recording in this file, as `--record` does. The name is taken as it is, with no patterns. */
  record?: string | undefined;
  /** Let `record` replace a file that exists. */
  overwrite?: boolean | undefined;
  /** Record buckets of this width, and not ones that widen with age. */
  resolutionMs?: number | undefined;
}

export const RECORD_RULES = { record: PATH, overwrite: BOOLEAN, resolutionMs: POSITIVE_TIME };

export interface OptionalRecording {
  followers: Follower[];
  /** Waits for the file to be whole. If it could not be written, the summary that this gives has a note. */
  end(summary: Summary): Promise<Summary>;
  discard(): void;
}

/** Throws OUTPUT_UNWRITABLE. */
export function startRecording({ record, overwrite, resolutionMs }: RecordOptions): OptionalRecording {
  if (record === undefined) {
    if (overwrite || resolutionMs !== undefined) {
      throw new JobgaugeError("BAD_OPTION", "overwrite and resolutionMs have no effect without record");
    }
    return { followers: [], end: async (summary) => summary, discard() {} };
  }
  const notes: string[] = [];
  const file = new OutputFile("record", record, { out: 1, error: 2 }, process.pid);
  const recording = new Recording(file, { overwrite, resolution: resolutionMs }, (problem) =>
    notes.push(`${problem.replace(/^the/, "The")}.`),
  );
  return {
    followers: [recording.recorder],
    async end(summary) {
      await recording.end(summary);
      return { ...summary, notes: [...summary.notes, ...notes] };
    },
    discard: () => recording.discard(),
  };
}
