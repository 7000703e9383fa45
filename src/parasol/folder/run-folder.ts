// The folder that the user names. batch.json says which folder in it holds the current run.
//
// Each run has a new name, because the hub knows a batch by the path of its results file: it keeps a deleted one
// open, and remembers which nodes were sick.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import * as v from "valibot";
import writeFileAtomic from "write-file-atomic";
import { JobgaugeError, reasonOf } from "../../base/errors.js";
import { journalAt } from "../../base/files/journal.js";
import { packageFile } from "../../base/package-files.js";
import { printable } from "../../base/printable.js";
import { listAttempts, Withdrawal } from "../engine/withdraw.js";
import type { Hub } from "../hub/hub.js";
import type { Settings } from "../settings.js";
import { ATTEMPT_FOLDERS, Attempts } from "./attempts.js";

/** The format of batch.json, and of everything in the run's folder. */
const FORMAT = 1;
const State = v.object({ run: v.pipe(v.string(), v.regex(/^run-[0-9a-f]{8}$/)) });

/**
 * The path is in each submission three times, and a submission of more than about 1,350 bytes is cut short or hangs the
 * client.
 */
const LONGEST_PATH_BYTES = 300;

function objectionTo(dir: string): string | null {
  if (/[\s\p{Cc}]/u.test(dir)) return "has white space or a control character in it, which would crash the Parasol hub";
  if (dir.includes("$JOB_ID")) return "has $JOB_ID in it, which Parasol would replace";
  return Buffer.byteLength(dir) > LONGEST_PATH_BYTES ? `is over ${LONGEST_PATH_BYTES} bytes long` : null;
}

/** Throws BAD_OPTION unless Parasol can cope with the absolute path `dir`. */
export function checkFolderName(dir: string): void {
  const objection = objectionTo(dir);
  if (objection === null) return;
  const message = `the path "${dir}" ${objection}. Choose another folder, or reach this one through a symbolic link.`;
  throw new JobgaugeError("BAD_OPTION", printable(message));
}

/** Kills all of a run's jobs. It does not read the event log, so that it also works when that is damaged. */
async function stopEverything(hub: Hub, attempts: Attempts): Promise<void> {
  const listed = (await listAttempts(hub, attempts)).map(({ attempt }) => attempt);
  const stillRunning = (names: string[]): string[] => {
    const nowMs = attempts.now();
    return names.filter((name) => attempts.stateOf(name, nowMs)?.alive && !attempts.result(name));
  };
  const started = listed.filter((name) => !attempts.forbid(name));
  if (listed.length > 0) await new Withdrawal(hub, attempts, listed).kill(started);
  // A job that the hub has lost sight of stops by itself, when it finds that its claim has gone.
  for (let left = stillRunning(started); left.length > 0; left = stillRunning(left)) await pause(50);
}

/** Gives a run's folder all that a node expects to find there. */
function installWrapper(dir: string, launcher: string): void {
  for (const name of [...ATTEMPT_FOLDERS, "hub"]) mkdirSync(join(dir, name), { recursive: true, mode: 0o700 });
  // Jobs may be starting, so the scripts and the link are each replaced in one step.
  for (const name of ["wrapper.sh", "pipes.bash"]) {
    writeFileAtomic.sync(join(dir, name), readFileSync(join(packageFile, "..", "integrations", "parasol", name)));
  }
  rmSync(join(dir, "launcher.new"), { force: true });
  symlinkSync(launcher, join(dir, "launcher.new"));
  renameSync(join(dir, "launcher.new"), join(dir, "launcher"));
}

/**
 * Removes an old run's folder, or warns. On NFS that fails while the hub has a results file open, which is for a minute
 * after its last line.
 */
function remove(dir: string, warn: Settings["warn"]): void {
  try {
    rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  } catch (error) {
    warn(printable(`cannot remove ${dir}: ${reasonOf(error)}. Nothing needs it any more.`));
  }
}

/** Opens the current run in `dir`, or begins a new one. The caller must hold the lock on `dir`. */
export async function openRun(hub: Hub, { dir, fresh, launcher, heartbeatMs, warn }: Settings): Promise<Attempts> {
  const journal = journalAt(join(dir, "batch.json"), FORMAT, State);
  const earlier = journal.read()?.run;
  let current = earlier !== undefined && existsSync(join(dir, earlier)) ? join(dir, earlier) : null;
  const cleared = fresh ? current : null;
  if (cleared !== null) {
    installWrapper(cleared, launcher);
    await stopEverything(hub, new Attempts(cleared, heartbeatMs));
  }
  if (current === null || fresh) {
    const run = `run-${randomBytes(4).toString("hex")}`;
    journal.write({ run });
    current = join(dir, run);
  }
  if (cleared !== null) remove(cleared, warn);
  installWrapper(current, launcher);
  return new Attempts(current, heartbeatMs);
}
