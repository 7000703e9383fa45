// Summaries made from segments written out by hand, for the tests of what is pure.
import type { Segment } from "../../src/base/addon/batch-types.js";
import { type Ending, Summarizer } from "../../src/core/sampling/summarizer.js";
import type { Subject, Summary } from "../../src/core/sampling/summary.js";
import { MiB } from "./figures.js";

export interface Step extends Partial<Omit<Segment, "totals" | "endedBy">> {
  mebibytes: number;
  kills?: number;
  /** The mark that ends it, as on the socket: "begin load". */
  mark?: string;
}

/** Each step lasts a second and keeps one CPU half busy. */
export function segmentsOf(steps: Step[]): Segment[] {
  let oomKills = 0;
  return steps.map(({ mebibytes, kills = 0, mark, ...rest }, index) => {
    const [, kind, name = ""] = /^(\w+) (.*)$/s.exec(mark ?? "") ?? [];
    const cpu = (index + 1) / 2;
    oomKills += kills;
    return {
      endSeconds: index + 1,
      startNeededBytes: 0,
      peakNeededBytes: mebibytes * MiB,
      peakChargedBytes: 2 * mebibytes * MiB,
      chargedAtMostBytes: 2 * mebibytes * MiB,
      overheadBytes: 0,
      limitBytes: null,
      oomLimitBytes: null,
      totals: {
        cpu: { totalSeconds: cpu, userSeconds: cpu * 0.75, systemSeconds: cpu * 0.25 },
        oomKills,
      },
      channels: { majorFaults: index + 1 },
      endedBy: kind === "mark" || kind === "begin" || kind === "end" ? { kind, name } : null,
      ...rest,
    };
  });
}

export const SUBJECT: Subject = {
  command: ["./pipeline.sh", "input"],
  watched: null,
  label: null,
  inputBytes: null,
  task: null,
  host: "node01",
  startedAt: "2026-01-31T09:30:00.000Z",
  job: null,
  source: { kind: "cgroup-v1", scope: "command" },
  cpus: 2,
};

export function summaryOf(steps: Step[], subject: Partial<Subject> = {}, ending: Partial<Ending> = {}): Summary {
  const summarizer = new Summarizer();
  const seconds = Float64Array.from({ length: steps.length * 100 }, (_, index) => index / 100);
  const neededBytes = seconds.map((second) => (steps[Math.floor(second)]?.mebibytes ?? 0) * MiB);
  summarizer.add({
    samples: { seconds, neededBytes, chargedBytes: null, cpuSeconds: null },
    segments: segmentsOf(steps),
  });
  const sampling = { intervalSeconds: 0.01, ticks: seconds.length, missed: 0, throttled: 0, longestGapSeconds: 0.01 };
  return summarizer.summary(
    { ...SUBJECT, ...subject },
    { exit: { code: 0, signal: null }, complete: true, sampling, postMortem: null, notes: [], ...ending },
  );
}
