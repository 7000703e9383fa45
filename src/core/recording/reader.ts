import type { Samples } from "../../base/addon/batch-types.js";
import { JobgaugeError } from "../../base/errors.js";
import type { Slice } from "../sampling/slices.js";
import type { Subject, Summary } from "../sampling/summary.js";
import { BlockReader } from "./block-reader.js";
import { Replay } from "./replay.js";
import type { Series } from "./series.js";

/** What a recording holds, in the order of the file. Later versions may add types. */
export type RecordingEvent =
  /** This comes once. */
  | { type: "start"; subject: Subject }
  | { type: "series"; series: Series }
  /** Some seconds at full rate, before an OOM kill, near the limit or at the end. The series covers them too. */
  | { type: "detail"; samples: Samples }
  /** Which programs and ranks used what, and when. This comes at most once, near the end. */
  | { type: "slices"; slices: Slice[] }
  /** A warning tells of damage that was skipped, or a missing end. */
  | { type: "warning"; message: string }
  /** This comes once, and last. */
  | { type: "summary"; summary: Summary };

/** Reading takes memory that grows with the number of phases, and not with the length of the series. */
export async function* eventsOf(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  name: string,
): AsyncGenerator<RecordingEvent, void> {
  const reader = new BlockReader(name);
  const replay = new Replay();
  function* eventsIn(chunk: Uint8Array | null): Generator<RecordingEvent> {
    for (const reading of reader.read(chunk)) {
      if (reading.type === "warning") {
        yield reading;
        continue;
      }
      if (reading.type === "start" && !replay.start) yield { type: "start", subject: reading.start.subject };
      replay.add(reading);
      if (reading.type === "series") yield { type: "series", series: reading.series };
      if (reading.type === "end" && reading.end.slices?.length) yield { type: "slices", slices: reading.end.slices };
      if (reading.type === "detail") {
        const { seconds, lastNeededBytes: neededBytes, lastChargedBytes: chargedBytes, cpuSeconds } = reading.series;
        yield { type: "detail", samples: { seconds, neededBytes, chargedBytes, cpuSeconds } };
      }
    }
  }
  for await (const chunk of chunks) yield* eventsIn(chunk);
  yield* eventsIn(null);

  const summary = replay.summary();
  if (!summary) {
    const missing = replay.start ? "any figures" : "the block that says what was measured";
    throw new JobgaugeError("INPUT_INVALID", `${name} is a recording, but what can be read of it lacks ${missing}`);
  }
  yield { type: "summary", summary };
}
