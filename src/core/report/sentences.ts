// The parts of a summary that are said in words. Each is plain text, safe for a terminal.

import { abbreviated, printable } from "../../base/printable.js";
import { countOf, formatBytes, formatJoules, formatPercent, formatSeconds } from "../../base/units.js";
import { growthOf } from "../advice/cpus-and-time.js";
import { isOneTask } from "../advice/evidence.js";
import { meanBusyShare, peakGpuBytes } from "../advice/gpus.js";
import { FIGURES } from "../figures/index.js";
import { valueOf } from "../figures/values.js";
import { cpuSeconds, runningSeconds } from "../sampling/span.js";
import type { Exit, Figures, Summary } from "../sampling/summary.js";
import { schedulerNamed } from "../schedulers/jobs.js";

export const UNAVAILABLE = "unavailable";

function describeWatch({ watched, host }: Summary): string {
  if (watched && "cgroup" in watched) return printable(watched.cgroup);
  return `${watched && "pid" in watched ? `process ${watched.pid}` : "watched"} on ${printable(host)}`;
}

export function describeExit({ code, signal }: Exit): string {
  return signal === null ? `exit ${code}` : `killed by ${printable(signal)}`;
}

export function describeJob({ job }: Pick<Summary, "job">): string | null {
  if (job?.scheduler === "none") return printable(`job ${job.id}`);
  return job && printable(`${schedulerNamed(job.scheduler)?.label ?? job.scheduler} job ${job.id}`);
}

/** A scheduler runs its own copy of a job's script, whose path says nothing. The job's name stands in for it. */
function describeCommand(command: string[], { job }: Summary): string {
  const scheduler = schedulerNamed(job?.scheduler);
  const script = command.findIndex((word) => scheduler?.isSpooledScript?.(word));
  return abbreviated((script >= 0 && job?.name ? [job.name, ...command.slice(script + 1)] : command).join(" "), 48);
}

export function describeRun(summary: Summary): string {
  const { command, exit, source } = summary;
  const what = command ? describeCommand(command, summary) : describeWatch(summary);
  const remarks = [exit && describeExit(exit), describeJob(summary), `${printable(source.scope)} scope`];
  return `${what} (${remarks.filter(Boolean).join(", ")})`;
}

export function describeOom({ oom, postMortem }: Summary): string | null {
  if (postMortem?.cause === "cut-off") {
    const phase = postMortem.phase === null ? "" : `, in phase "${abbreviated(postMortem.phase, 48)}"`;
    return `NEAR THE LIMIT where the figures end${phase}. If the job is gone, it probably ran out of memory.`;
  }
  if (!oom || oom.kills === 0) return null;
  const phase = oom.phase === null ? "" : `${oom.kills > 1 ? ", first" : ""} in phase "${abbreviated(oom.phase, 48)}"`;
  const limit =
    oom.limitBytes === null ? "when the host itself ran out" : `at a limit of ${formatBytes(oom.limitBytes)}`;
  return `OUT OF MEMORY: the kernel killed ${countOf(oom.kills, "process", "processes")}${phase}, ${limit}.`;
}

export function describePeak({ memory, request }: Summary): string {
  const peak = `peak ${request.guess ? "at least " : ""}${formatBytes(memory.peakNeededBytes)}`;
  return memory.limitBytes === null ? peak : `${peak} of ${formatBytes(memory.limitBytes)} allowed`;
}

export function describeCpu(summary: Summary): string {
  const seconds = cpuSeconds(summary);
  const running = runningSeconds(summary);
  if (seconds === null || running <= 0) return UNAVAILABLE;
  const busy = seconds / running;
  const average = `${busy.toFixed(2)} busy on average`;
  if (summary.cpus === null) return average;
  return `${formatPercent(Math.min(busy / summary.cpus, 1))} efficiency on ${countOf(summary.cpus, "CPU")}, ${average}`;
}

const METERED = new Map(Object.entries({ pm_counters: "all parts", rapl: "processors and memory", nvidia: "GPUs" }));

export function describeEnergy({ energy, wallSeconds }: Figures): string {
  if (!energy) return UNAVAILABLE;
  const { joules, partial, sources } = energy;
  const nodeJoules = sources.reduce((sum, source) => sum + (source.share > 0 ? source.joules / source.share : 0), 0);
  const whose = sources.every(({ share }) => share === 1)
    ? "the whole node's"
    : `a share of ${formatPercent(nodeJoules > 0 ? joules / nodeJoules : 0)} in the node's`;
  const parts = sources.map(({ kind }) => METERED.get(kind) ?? printable(kind)).join(", and ");
  const power = wallSeconds > 0 && !partial ? `, ${Math.round(joules / wallSeconds)} W on average` : "";
  return `${partial ? "at least " : ""}${formatJoules(joules)}${power}: ${whose} (${parts})`;
}

/** Mentions the described figures that are large enough to matter, or gives null if none is. */
export function describeNotable(figures: Figures): string | null {
  const notable = FIGURES.flatMap((figure) => {
    const value = valueOf(figure, figures);
    return value !== null && value >= figure.notableFrom ? `${figure.format(value)} ${figure.label}` : [];
  });
  return notable.join(", ") || null;
}

export function describeMargin(summary: Summary): string {
  return describeMemory(summary) + (isOneTask(summary) ? ", for this step alone" : "");
}

function describeMemory({ request, memory, jobNodes, cpus }: Summary): string {
  if (request.memoryBytes === null) return "the work ran elsewhere";
  if (request.guess) return "a guess";
  if (jobNodes) return "for the fullest node";
  if (growthOf(request.cpus, cpus) > 1) return "memory in proportion to the CPUs";
  const overhead = memory.overheadBytes > 0 ? ` + ${formatBytes(memory.overheadBytes)} for jobgauge` : "";
  const forFiles = request.memoryBytes - (request.leastMemoryBytes ?? request.memoryBytes);
  const margin = request.marginBytes - forFiles;
  const share = margin / (request.memoryBytes - request.marginBytes);
  // For a small job the margin is a fixed amount, and as a share it would be absurd.
  const files = forFiles > 0 ? ` + ${formatBytes(forFiles)} for files` : "";
  return `peak${overhead} + ${share < 0.5 ? formatPercent(share) : formatBytes(margin)} margin${files}`;
}

/** Says so when sampling fell well short of what was asked, since a spike could have hidden in the gaps. */
function describeShortfall({ sampling, wallSeconds }: Summary): string | null {
  const { ticks, missed, throttled, restedSeconds = 0, longestGapSeconds, intervalSeconds } = sampling;
  const gap = `the longest gap was ${formatSeconds(longestGapSeconds)}`;
  // No spike that matters can hide in a gap of a few milliseconds.
  if (
    missed > 100 &&
    missed > (ticks + restedSeconds / intervalSeconds) / 10 &&
    (throttled > missed / 2 || longestGapSeconds >= 0.05)
  ) {
    const reason = throttled > missed / 2 ? "to keep within the CPU budget" : "because the host was busy";
    return `Sampled every ${formatSeconds((wallSeconds - restedSeconds) / Math.max(ticks, 1))} on average ${reason}; ${gap}.`;
  }
  return longestGapSeconds > 1 + 2 * intervalSeconds ? `Sampling was held up: ${gap}.` : null;
}

function describeLoan({ job }: Summary): string | null {
  if (!job?.loan) return null;
  const { requestedBytes, peakBytes, frozenSeconds } = job.loan;
  const help = [
    peakBytes > 0 && `lent it ${formatBytes(peakBytes)}`,
    frozenSeconds > 0 && `paused it for ${formatSeconds(frozenSeconds)}`,
  ];
  return `It came too close to the ${formatBytes(requestedBytes)} that it asked for, so the node ${help.filter(Boolean).join(" and ")}.`;
}

export function allNotes(summary: Summary): string[] {
  return [...summary.request.reasons, describeLoan(summary), describeShortfall(summary), ...summary.notes]
    .filter((note) => note !== null)
    .map(printable);
}

export interface Columns {
  headings: string[];
  cells: (figures: Figures) => string[];
}

function ifKnown(value: number | null, format: (value: number) => string): string | null {
  return value === null ? null : format(value);
}

const CELLS: Record<string, (figures: Figures) => string | null> = {
  wall: ({ wallSeconds }) => formatSeconds(wallSeconds),
  cpu: (figures) => ifKnown(cpuSeconds(figures), formatSeconds),
  needed: ({ memory }) => formatBytes(memory.peakNeededBytes),
  charged: ({ memory }) =>
    ifKnown(memory.peakChargedBytes, (bytes) => `${memory.chargedExact ? "" : "~"}${formatBytes(bytes)}`),
  "gpu mem": ({ gpus }) => ifKnown(gpus && peakGpuBytes(gpus), formatBytes),
  "gpu busy": ({ gpus }) => ifKnown(gpus && meanBusyShare(gpus), formatPercent),
  energy: ({ energy }) => energy && `${energy.partial ? "≥" : ""}${formatJoules(energy.joules)}`,
};

/** Gives the columns for a summary and its phases, or for several summaries. One that none of them has is left out. */
export function columnsFor(...summaries: Figures[]): Columns {
  const shown = Object.entries(CELLS).filter(([heading, cellOf]) =>
    summaries.some((summary) => cellOf(summary) !== null && !(heading.startsWith("gpu") && !summary.gpus?.length)),
  );
  return {
    headings: shown.map(([heading]) => heading),
    cells: (figures) => shown.map(([, cellOf]) => cellOf(figures) ?? UNAVAILABLE),
  };
}

/** Gives the same columns, and one for each described figure that the run had some of. */
export function allColumnsFor(summary: Summary): Columns {
  const { headings, cells } = columnsFor(summary);
  const shown = FIGURES.filter((figure) => valueOf(figure, summary));
  return {
    headings: [...headings, ...shown.map(({ label }) => label)],
    cells: (figures) => [
      ...cells(figures),
      ...shown.map((figure) => {
        const value = valueOf(figure, figures);
        return value === null ? UNAVAILABLE : figure.format(value);
      }),
    ],
  };
}
