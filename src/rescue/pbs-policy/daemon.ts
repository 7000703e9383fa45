// Runs the policy's passes, at an interval or one at a time from cron, and mails the admin when they stop working.
import { hostname } from "node:os";
import { setTimeout as pause } from "node:timers/promises";
import { hasCode, JobgaugeError, messageOf } from "../../base/errors.js";
import { countOf } from "../../base/units.js";
import type { Notifier } from "../mail.js";
import type { MemoryPolicy } from "./policy.js";

/** What the daemon or a single pass needs to run. */
interface DaemonOptions {
  open: () => Promise<MemoryPolicy>;
  intervalMs: number;
  errorLimit: number;
  notify: Notifier;
  warn: (line: string) => void;
  /** Stops the daemon. The signal's reason goes into the admin's mail. */
  signal: AbortSignal;
}

function failures(count: number, last: unknown): string {
  return `${countOf(count, "pass", "passes")} in a row failed, the last with: ${messageOf(last)}`;
}

async function tellAdmin({ notify }: DaemonOptions, headline: string, why: string): Promise<void> {
  const body = `Reason: ${why}\n\nUntil it works again, jobs that are suspended for their memory stay suspended.\n`;
  await notify({ user: null, subject: `The memory policy on ${hostname()} ${headline}`, body });
}

export async function runOnce(options: DaemonOptions): Promise<void> {
  const policy = await options.open();
  try {
    await policy.pass(options.signal);
  } catch (error) {
    const { errorLimit } = options;
    if (policy.failedPasses === errorLimit)
      await tellAdmin(options, "is at its error limit", failures(errorLimit, error));
    throw error;
  } finally {
    policy.close();
  }
}

async function keepPassing(
  policy: MemoryPolicy,
  { intervalMs, errorLimit, warn, signal }: DaemonOptions,
): Promise<void> {
  for (let failed = 0; !signal.aborted; await pause(intervalMs, null, { signal }).catch(() => {})) {
    try {
      await policy.pass(signal);
      failed = 0;
    } catch (cause) {
      if (++failed >= errorLimit) {
        const code = cause instanceof JobgaugeError ? cause.code : "PROGRAM_FAILED";
        throw new JobgaugeError(code, `the error limit is reached: ${failures(failed, cause)}`, { cause });
      }
      warn(`the pass failed (${failed} of ${errorLimit} in a row): ${messageOf(cause)}`);
    }
  }
}

/** Returns when the signal is aborted. Throws at the error limit, or if it cannot start. */
export async function runDaemon(options: DaemonOptions): Promise<void> {
  try {
    const policy = await options.open();
    await keepPassing(policy, options).finally(() => policy.close());
  } catch (error) {
    // If another process holds the lock, the policy is still at work, and the admin need not be told.
    if (!hasCode(error, "STATE_LOCKED")) await tellAdmin(options, "has stopped with an error", messageOf(error));
    throw error;
  }
  await tellAdmin(options, "has stopped", `it received ${messageOf(options.signal.reason)}`);
}
