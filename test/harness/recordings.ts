// Recordings made from steps written out by hand, and ways to read them back.
import { type RecordingEvent, readRecording } from "../../src/api/recording.js";
import { Recorder, type RecorderOptions } from "../../src/core/recording/recorder.js";
import type { Subject, Summary } from "../../src/core/sampling/summary.js";
import { MiB } from "./figures.js";
import { type Step, SUBJECT, segmentsOf, summaryOf } from "./summaries.js";

export const HOSTILE_NAMES = ["</script><img src=x onerror=alert(1)>", "=1+1", '\u001b[31m"red",\u009b2J'];

/** Each step has 100 samples, and is written in two halves. */
export function recordingOf(steps: Step[], subject: Partial<Subject> = {}, options: RecorderOptions = {}) {
  const summary = summaryOf(steps, subject);
  const chunks: Buffer[] = [];
  const recorder = new Recorder((bytes) => chunks.push(bytes), options);
  recorder.begin({ subject: { ...SUBJECT, ...subject }, intervalSeconds: 0.01, notes: [] });
  for (const [index, segment] of segmentsOf(steps).entries()) {
    const halfway = { ...segment, endSeconds: index + 0.5, endedBy: null };
    const justOpened = { ...segment, peakNeededBytes: 0, peakChargedBytes: 0, endedBy: null };
    for (const half of [0, 1]) {
      const seconds = Float64Array.from({ length: 50 }, (_, row) => (100 * index + 50 * half + row) / 100);
      const neededBytes = seconds.map(() => (steps[index]?.mebibytes ?? 0) * MiB);
      const chargedBytes = neededBytes.map((bytes) => 2 * bytes);
      const samples = { seconds, neededBytes, chargedBytes, cpuSeconds: seconds.map((time) => time / 2) };
      const ended = half === 1 && index === steps.length - 1;
      recorder.add({
        breakdown: { programs: [], ranks: [] },
        samples,
        segments: half === 1 ? [segment] : [],
        latest: ended ? segment : half === 0 ? halfway : justOpened,
        ended,
        postMortem: null,
        detail: ended ? samples : null,
        sampling: () => summary.sampling,
      });
    }
  }
  recorder.end(summary);
  return { bytes: Buffer.concat(chunks), summary };
}

async function* inChunks(bytes: Buffer, size: number) {
  for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
}

export async function readAll(source: Buffer | string, chunkBytes = 65536) {
  const events: RecordingEvent[] = [];
  for await (const event of readRecording(typeof source === "string" ? source : inChunks(source, chunkBytes))) {
    events.push(event);
  }
  const last = events.at(-1);
  if (last?.type !== "summary") throw new Error("the last event is not the summary");
  const summary: Summary = last.summary;
  const series = events.flatMap((event) => (event.type === "series" ? [event.series] : []));
  return {
    summary,
    series,
    buckets: series.flatMap(({ seconds, peakNeededBytes, lastNeededBytes }) =>
      Array.from(seconds, (time, row) => ({ seconds: time, peak: peakNeededBytes[row], last: lastNeededBytes[row] })),
    ),
    details: events.flatMap((event) => (event.type === "detail" ? [event.samples] : [])),
    warnings: events.flatMap((event) => (event.type === "warning" ? [event.message] : [])),
  };
}
