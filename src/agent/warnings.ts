import { printable } from "../base/printable.js";

const REPEAT_MS = 600_000;
const MOST_KINDS = 100;

/** `example` says where the problem was met, and may differ each time. */
export type Warn = (problem: string, example?: string) => void;

/** A problem that lasts is logged again every ten minutes, and not for every job that meets it. */
export function warnSparingly(log: (line: string) => void): Warn {
  const loggedAtMs = new Map<string, number>();
  return (problem, example) => {
    if (performance.now() - (loggedAtMs.get(problem) ?? -Infinity) < REPEAT_MS) return;
    if (loggedAtMs.size >= MOST_KINDS) loggedAtMs.clear();
    loggedAtMs.set(problem, performance.now());
    log(printable(`warning: ${problem}${example === undefined ? "" : ` (${example})`}`));
  };
}
