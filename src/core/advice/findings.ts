// Plain sentences on why a job was slow, or left its CPUs idle.
import { countOf, formatPercent } from "../../base/units.js";
import { OTHER_PROGRAMS } from "../sampling/programs.js";
import { cpuSeconds, runningSeconds } from "../sampling/span.js";
import type { Figures, Summary } from "../sampling/summary.js";

type Run = Figures & Pick<Summary, "job" | "cpus" | "programs">;

interface Finding {
  /** The share of the run that it concerns. */
  share: number;
  sentence: string;
}

const MOST_FINDINGS = 3;
/** In a run that is shorter than this, there is nothing worth gaining. */
const SHORTEST_SECONDS = 2;

const WAITS: [wait: keyof Figures["waits"], fromShare: number, trouble: string][] = [
  ["cpuSeconds", 0.25, "Threads waited for a CPU for SHARE of the run: there were more of them than free CPUs."],
  ["ioSeconds", 0.25, "The job waited for disks or file servers for SHARE of the run."],
  ["memorySeconds", 0.1, "The job waited for memory for SHARE of the run, so more would make it faster."],
  ["throttledSeconds", 0.1, "A CPU quota held the job back for SHARE of the run."],
];

function waitsOf(run: Run, seconds: number): Finding[] {
  return WAITS.flatMap(([wait, fromShare, trouble]) => {
    const share = Math.min((run.waits[wait] ?? 0) / seconds, 1);
    return share < fromShare ? [] : { share, sentence: trouble.replace("SHARE", formatPercent(share)) };
  });
}

/** Names the program that ran longest on few CPUs. One that only waits for others, such as a shell, is passed over. */
function idleCpusOf(run: Run, seconds: number): Finding[] {
  const { job, cpus, programs } = run;
  const used = cpuSeconds(run);
  // Outside a job, nobody has reserved the CPUs.
  if (!job || cpus === null || cpus < 2 || used === null || used > 0.6 * cpus * seconds) return [];
  const [longest] = (programs ?? [])
    .filter(({ name }) => name !== OTHER_PROGRAMS)
    .map((program) => ({ ...program, busy: program.cpuSeconds / program.wallSeconds }))
    .filter(({ busy, wallSeconds }) => busy >= 0.4 && busy <= 0.55 * cpus && wallSeconds >= 0.3 * seconds)
    .toSorted((a, b) => b.wallSeconds - a.wallSeconds);
  if (!longest) return [];
  const share = Math.min(longest.wallSeconds / seconds, 1);
  const busy = `${Math.max(Math.round(longest.busy), 1)} of ${countOf(cpus, "CPU")}`;
  return [{ share, sentence: `${longest.name} used ${busy} for ${formatPercent(share)} of the run.` }];
}

export function findingsOf(run: Run): string[] {
  const seconds = runningSeconds(run);
  if (seconds < SHORTEST_SECONDS) return [];
  return [...idleCpusOf(run, seconds), ...waitsOf(run, seconds)]
    .toSorted((a, b) => b.share - a.share)
    .slice(0, MOST_FINDINGS)
    .map(({ sentence }) => sentence);
}
