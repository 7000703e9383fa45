// Recordings of jobs too long to wait for: the real recorder, fed batches as the sampler would give them.
import { closeSync, openSync, writeSync } from "node:fs";
import type { Segment } from "../src/base/addon/batch-types.js";
import { GiB } from "../src/base/units.js";
import { Recorder } from "../src/core/recording/recorder.js";
import { Summarizer } from "../src/core/sampling/summarizer.js";
import type { Subject } from "../src/core/sampling/summary.js";

const BATCH = 250;
const BATCHES_PER_PHASE = 4 * 600;

const SUBJECT: Subject = {
  command: ["./solver"],
  watched: null,
  label: null,
  inputBytes: null,
  task: null,
  host: "node01",
  startedAt: "2026-01-31T09:30:00.000Z",
  job: null,
  source: { kind: "cgroup-v2", scope: "job" },
  cpus: 64,
};

/** Simulates 1 kHz, with a new phase every ten minutes. Memory leaks slowly and jumps by up to a gigabyte a tick. */
export function simulate(file: string, wallSeconds: number, resolutionSeconds?: number): void {
  const fd = openSync(file, "w");
  const recorder = new Recorder((bytes) => writeSync(fd, bytes), { resolutionSeconds });
  const summarizer = new Summarizer();
  recorder.begin({ subject: SUBJECT, intervalSeconds: 0.001, notes: [] });

  const column = (): Float64Array => new Float64Array(BATCH);
  const samples = { seconds: column(), neededBytes: column(), chargedBytes: column(), cpuSeconds: column() };
  const batches = wallSeconds * 4;
  const sampling = { intervalSeconds: 0.001, ticks: 0, missed: 0, throttled: 0, longestGapSeconds: 0.002 };
  let [random, peak] = [1, 0];
  for (let batch = 1; batch <= batches; batch++) {
    for (let row = 0; row < BATCH; row++) {
      random = (Math.imul(random, 1_664_525) + 1_013_904_223) | 0;
      const seconds = (++sampling.ticks + (random & 63) / 1000) / 1000;
      const needed = 20 * GiB + 4096 * (batch + (random >>> 14));
      samples.seconds[row] = seconds;
      samples.neededBytes[row] = needed;
      samples.chargedBytes[row] = needed + 4096 * (random >>> 20);
      samples.cpuSeconds[row] = seconds * 61.3;
      peak = Math.max(peak, needed);
    }
    const [ended, endsPhase] = [batch === batches, batch % BATCHES_PER_PHASE === 0];
    const latest = segmentAt(batch / 4, peak, endsPhase && !ended ? `step ${batch / BATCHES_PER_PHASE}` : null);
    const segments = endsPhase || ended ? [latest] : [];
    if (segments.length > 0) summarizer.add({ samples, segments });
    recorder.add({
      samples,
      segments,
      latest,
      ended,
      postMortem: null,
      detail: null,
      breakdown: { programs: [], ranks: [] },
      sampling: () => sampling,
    });
    if (endsPhase) peak = 0;
  }
  const exit = { code: 0, signal: null };
  recorder.end(summarizer.summary(SUBJECT, { exit, complete: true, sampling, postMortem: null, notes: [] }));
  closeSync(fd);
}

function segmentAt(seconds: number, peakBytes: number, mark: string | null): Segment {
  return {
    endSeconds: seconds,
    startNeededBytes: 20 * GiB,
    peakNeededBytes: peakBytes,
    peakChargedBytes: peakBytes + GiB,
    chargedAtMostBytes: peakBytes + GiB,
    overheadBytes: 9_000_000,
    limitBytes: 64 * GiB,
    oomLimitBytes: null,
    totals: {
      cpu: { totalSeconds: seconds * 61.3, userSeconds: seconds * 60, systemSeconds: seconds * 1.3 },
      oomKills: 0,
    },
    channels: { majorFaults: Math.floor(seconds), "io.readBytes": seconds * 4e6, "io.writeBytes": seconds * 4e6 },
    endedBy: mark === null ? null : { kind: "mark", name: mark },
  };
}
