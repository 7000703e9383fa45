// What came before the agent's first reading of a job: nothing much, or a whole earlier recording.

import type { Channels } from "../../base/addon/batch-types.js";
import type { EnergyTotal } from "../../base/addon/energy-types.js";
import type { Lifetime } from "../../base/addon/target-types.js";
import { formatSeconds } from "../../base/units.js";
import { FIGURES } from "../../core/figures/index.js";
import { valueOf } from "../../core/figures/values.js";
import { ENERGY_KINDS } from "../../core/linux/energy/sources.js";
import type { Past } from "../../core/sampling/measurement.js";
import { Summarizer } from "../../core/sampling/summarizer.js";
import type { Figures } from "../../core/sampling/summary.js";
import type { Leftover } from "../history/leftovers.js";

/** A shorter wait than this before the first reading is the usual thing. */
const NOTABLE_SECONDS = 1;
const MOST_NOTES = 5;

export interface Beginning {
  past: Past;
  lifetime: Omit<Lifetime, "recentWindowSeconds">;
  notes: string[];
  energy: EnergyTotal[];
}

/** Gives the energy that a job had used, with a time since then in which nobody was counting. */
function energyAfter(gapSeconds: number, totals: EnergyTotal[] = [], countedSeconds = 0): EnergyTotal[] {
  return ENERGY_KINDS.map((kind) => {
    const known = totals.find((total) => total.kind === kind) ?? {
      kind,
      joules: 0,
      nodeJoules: 0,
      missedSeconds: countedSeconds,
    };
    return { ...known, missedSeconds: known.missedSeconds + gapSeconds };
  });
}

export function firstBeginning(ageSeconds: number): Beginning {
  const late = `The agent first saw this job ${formatSeconds(ageSeconds)} after it began. Until then only the charged peak and CPU time are known.`;
  return {
    past: {
      startedAt: new Date(Date.now() - ageSeconds * 1000).toISOString(),
      summarizer: new Summarizer(),
      postMortem: null,
      sampling: { ticks: 0, missed: 0, throttled: 0, longestGapSeconds: ageSeconds },
    },
    lifetime: { ageSeconds, oomKills: 0, peakNeededBytes: 0, peakChargedBytes: 0 },
    notes: ageSeconds < NOTABLE_SECONDS ? [] : [late],
    energy: ageSeconds < NOTABLE_SECONDS ? [] : energyAfter(ageSeconds),
  };
}

function channelPeaksOf(figures: Figures): Channels {
  return Object.fromEntries(
    FIGURES.flatMap((figure) => {
      const value = valueOf(figure, figures);
      return figure.fold === "peak" && value !== null ? [[figure.name, value]] : [];
    }),
  );
}

export function resumedBeginning({ replay, start, progress }: Leftover): Beginning {
  const { summarizer, postMortem } = replay;
  const { startedAt } = start.subject;
  const whole = summarizer.phases.whole();
  const { wallSeconds, memory, oom } = whole;
  // The clock may have been set back.
  const ageSeconds = Math.max((Date.now() - Date.parse(startedAt)) / 1000, wallSeconds);
  const gapSeconds = ageSeconds - wallSeconds;
  const gap = `The agent was restarted: needed memory is unknown for up to ${formatSeconds(gapSeconds)}, from ${formatSeconds(wallSeconds)} on.`;
  const longestGapSeconds = Math.max(progress.sampling.longestGapSeconds, gapSeconds);
  return {
    past: { startedAt, summarizer, postMortem, sampling: { ...progress.sampling, longestGapSeconds } },
    lifetime: {
      ageSeconds,
      oomKills: oom?.kills ?? 0,
      peakNeededBytes: memory.peakNeededBytes,
      peakChargedBytes: memory.peakChargedBytes ?? 0,
      channelPeaks: channelPeaksOf(whole),
    },
    notes: [...start.notes.slice(0, MOST_NOTES - 1), gap],
    energy: energyAfter(gapSeconds, progress.segment.totals.energy, wallSeconds),
  };
}
