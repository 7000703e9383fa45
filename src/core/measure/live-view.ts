// What `watch` shows on a terminal while its target runs. It is rubbed out at the end, for the table.
import { print, wantsColour } from "../../base/command-line/console.js";
import { abbreviated } from "../../base/printable.js";
import { countOf, formatBytes, formatSeconds, MiB } from "../../base/units.js";
import { labelled, tableLines } from "../report/table.js";
import { palette } from "../report/terminal.js";
import type { Follower, Opening, Update } from "../sampling/follower.js";

const MOST_PROGRAMS = 6;
const BAR_CELLS = 30;
/** Rates are averaged over about this long. */
const WINDOW_SECONDS = 1;
// A line that wrapped would be left behind by the next drawing, so wrapping is off while one is made.
const [NO_WRAP, WRAP, ERASE_BELOW] = ["\u001b[?7l", "\u001b[?7h", "\u001b[J"];

interface CpuTimes {
  seconds: number;
  whole: number | undefined;
  byProgram: Map<string, number>;
}

function bar(share: number): string {
  return "█".repeat(Math.round(Math.min(Math.max(share, 0), 1) * BAR_CELLS) || 0).padEnd(BAR_CELLS, "░");
}

export class LiveView implements Follower {
  readonly #fd: number;
  readonly #recent: CpuTimes[] = [{ seconds: 0, whole: 0, byProgram: new Map() }];
  #cpus: number | null = null;
  #neededBytes = 0;
  #peakBytes = 0;
  #lineCount = 0;

  constructor(fd: number) {
    this.#fd = fd;
  }

  begin({ subject }: Opening): void {
    this.#cpus = subject.cpus;
  }

  add(update: Update): void {
    const lines = update.ended ? [] : this.#lines(update);
    const up = this.#lineCount > 0 ? `\u001b[${this.#lineCount}A` : "";
    this.#lineCount = lines.length;
    try {
      print(this.#fd, `${NO_WRAP}\r${up}${ERASE_BELOW}${lines.map((line) => `${line}\n`).join("")}${WRAP}`);
    } catch {
      // The terminal has gone. The files are still wanted.
    }
  }

  #lines({ samples, latest, breakdown }: Update): string[] {
    const { endSeconds: seconds, limitBytes, totals } = latest;
    this.#neededBytes = samples.neededBytes.at(-1) ?? this.#neededBytes;
    this.#peakBytes = samples.neededBytes.reduce((a, b) => Math.max(a, b), this.#peakBytes);
    const byProgram = new Map(breakdown.programs.map(({ name, cpuSeconds }) => [name, cpuSeconds]));
    const now = { seconds, whole: totals.cpu?.totalSeconds, byProgram };
    while (seconds - (this.#recent[1]?.seconds ?? Infinity) >= WINDOW_SECONDS) this.#recent.shift();
    const [then = now] = this.#recent;
    this.#recent.push(now);
    const busy = (after = 0, before = 0): number => (after - before) / Math.max(seconds - then.seconds, 0.05);

    const programs = breakdown.programs
      .map(({ name, recentBytes, cpuSeconds }) => ({
        name,
        recentBytes,
        cpus: busy(cpuSeconds, then.byProgram.get(name)),
      }))
      .filter(({ recentBytes, cpus }) => recentBytes >= MiB || cpus >= 0.05)
      .map((each) => ({ ...each, weight: each.recentBytes / (this.#neededBytes || 1) + each.cpus / (this.#cpus ?? 1) }))
      .toSorted((a, b) => b.weight - a.weight)
      .slice(0, MOST_PROGRAMS)
      .map(({ name, recentBytes, cpus }) => [cpus.toFixed(1), formatBytes(recentBytes), abbreviated(name, 48)]);

    const paint = palette(wantsColour(this.#fd));
    const ofLimit = limitBytes === null ? "" : ` of ${formatBytes(limitBytes)}`;
    const memory = `${formatBytes(this.#neededBytes)}${ofLimit}, peak ${formatBytes(this.#peakBytes)}`;
    const cpus = busy(now.whole, then.whole);
    const ofCpus = this.#cpus === null ? "" : ` of ${countOf(this.#cpus, "CPU")}`;
    return [
      `${paint.bold("jobgauge:")} watching for ${formatSeconds(Math.round(seconds))}. Ctrl-C ends it.`,
      labelled(paint, "needed", `${paint.accent(bar(this.#neededBytes / (limitBytes ?? this.#peakBytes)))}  ${memory}`),
      ...(now.whole === undefined
        ? []
        : [
            labelled(
              paint,
              "cpu",
              `${paint.accent(bar(cpus / (this.#cpus ?? Math.ceil(cpus))))}  ${cpus.toFixed(1)} busy${ofCpus}`,
            ),
          ]),
      ...(totals.oomKills
        ? [paint.alarm(`The kernel has killed ${countOf(totals.oomKills, "process", "processes")} for want of memory.`)]
        : []),
      ...(programs.length > 0 ? ["", ...tableLines([["busy", "needed", "program"], ...programs], paint)] : []),
    ].map((line, index) => (index === 0 ? line : `  ${line}`));
  }
}
