// Keeps a report of the run so far where it outlasts this process: on disk, and with the launcher.
import type { Segment } from "../../base/addon/batch-types.js";
import type { OutputFile } from "../report/output-file.js";
import { summaryJson } from "../report/summary-json.js";
import type { Follower, Update } from "../sampling/follower.js";
import type { Measurement } from "../sampling/measurement.js";
import { RUSH_SECONDS } from "../sampling/post-mortem.js";
import type { LastReport } from "./last-report.js";

/** A command that is over sooner than this does not pay for a checkpoint. */
const FIRST_AFTER_MS = 10;
/** A peak that has risen by this share is news. */
const PEAK_STEP = 2e-3;
/** Without other news, the times are brought up to date when the run is older by this share, and by two seconds. */
const QUIET_PER_AGE = 0.1;
const QUIET_SECONDS = 2;

/** Allows a burst of something, and after that one in each period. */
class Allowance {
  readonly #burst: number;
  readonly #periodSeconds: number;
  #spentUntil = -Infinity;

  constructor(burst: number, periodSeconds: number) {
    this.#burst = burst;
    this.#periodSeconds = periodSeconds;
  }

  take(now: number): boolean {
    const next = Math.max(this.#spentUntil, now - this.#burst * this.#periodSeconds) + this.#periodSeconds;
    if (next <= now) this.#spentUntil = next;
    return next <= now;
  }
}

export class Checkpoints implements Follower {
  readonly isPatient = true;
  readonly #file: OutputFile | undefined;
  readonly #lastReport: LastReport | undefined;
  readonly #forLauncher = new Allowance(20, 0.2);
  // Thousands of ranks may share a file server.
  readonly #forDisk = new Allowance(60, 10);
  #measurement: Measurement | undefined;
  #seen: Segment | undefined;
  #wasNearLimit = false;
  #isLauncherBehind = false;
  #isDiskBehind = false;

  constructor(file: OutputFile | undefined, lastReport: LastReport | undefined) {
    this.#file = file?.regular ? file : undefined;
    this.#lastReport = lastReport;
  }

  /** Makes the first checkpoint very soon, and the others as news comes. */
  follow(measurement: Measurement): void {
    this.#measurement = measurement;
    setTimeout(() => measurement.watch.takeBatch(), FIRST_AFTER_MS).unref();
  }

  begin(): void {}

  add({ latest, segments, postMortem, ended }: Update): void {
    const measurement = this.#measurement;
    if (!measurement || ended) return;
    const { isNearLimit } = measurement;
    // Whether the job is near its limit, or has had a kill, must be on record before anything more can happen.
    const isUrgent = isNearLimit !== this.#wasNearLimit || postMortem?.cause === "oom-kill";
    this.#wasNearLimit = isNearLimit;
    // A rush that stops short of the limit is taken back as soon as that is known.
    if (postMortem) setTimeout(() => measurement.watch.takeBatch(), RUSH_SECONDS * 1100).unref();
    if (isUrgent || postMortem || segments.length > 0 || this.#hasNews(latest)) {
      this.#seen = latest;
      this.#isLauncherBehind = this.#lastReport !== undefined;
      this.#isDiskBehind = this.#file !== undefined;
    }
    const toDisk = this.#isDiskBehind && (isUrgent || this.#forDisk.take(latest.endSeconds));
    const toLauncher = this.#isLauncherBehind && (isUrgent || this.#forLauncher.take(latest.endSeconds));
    if (!toDisk && !toLauncher) return;

    const summary = measurement.soFar();
    if (toDisk) {
      this.#isDiskBehind = false;
      try {
        this.#file?.replace(summaryJson(summary, summary.phases));
      } catch {
        // The disk may have room again at the end, and a failure then is reported.
      }
    }
    if (toLauncher) {
      this.#isLauncherBehind = false;
      this.#lastReport?.leave(summary, measurement);
    }
  }

  #hasNews(latest: Segment): boolean {
    const seen = this.#seen;
    if (!seen || latest.totals.oomKills !== seen.totals.oomKills) return true;
    const rose = (peak: "peakNeededBytes" | "peakChargedBytes"): boolean =>
      (latest[peak] ?? 0) > (seen[peak] ?? 0) * (1 + PEAK_STEP);
    const isStale = latest.endSeconds - seen.endSeconds > Math.max(seen.endSeconds * QUIET_PER_AGE, QUIET_SECONDS);
    return rose("peakNeededBytes") || rose("peakChargedBytes") || isStale;
  }
}
