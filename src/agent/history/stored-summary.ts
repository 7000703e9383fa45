// Reading a finished job's summary. In format 1 the file is its owner's, who can have put anything in it.
import { lstatSync } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { KiB, MiB } from "../../base/units.js";
import { userName } from "../../base/users.js";
import { parseAs, SUMMARY } from "../../core/recording/schemas.js";
import type { Summary } from "../../core/sampling/summary.js";
import { dayOf, endMsOf, stemOf } from "./layout.js";
import { readablePath, withRegularFile } from "./stored-files.js";

const MOST_BYTES = 128 * MiB;
/** The agent writes the phases last, and all that comes before them is far shorter than this. */
const HEAD_BYTES = 256 * KiB;
const PHASES = ',"phases":[';
/** JSON can take forty times its size to parse. The most phases that a job can have come to fewer values than this. */
const MOST_VALUES = 5_000_000;
const DEEPEST = 32;

function requireModest(json: Buffer): void {
  let [values, depth, inString] = [0, 0, false];
  for (let index = 0; index < json.length; index++) {
    const character = String.fromCharCode(json[index] ?? 0);
    if (character === "\\") index++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === "]" || character === "}") depth--;
    else if (character === "[" || character === "{" ? ++depth > DEEPEST : character === "," && ++values > MOST_VALUES) {
      throw new Error("it holds more than a summary can");
    }
  }
}

async function readJson(file: FileHandle, size: number, withPhases: boolean): Promise<Buffer> {
  if (size > MOST_BYTES) throw new Error("it is too large to be a summary");
  const length = withPhases ? size : Math.min(size, HEAD_BYTES);
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, 0);
  const json = buffer.subarray(0, bytesRead);
  const phasesAt = length < size ? json.indexOf(PHASES) : -1;
  return phasesAt < 0 ? json : Buffer.concat([json.subarray(0, phasesAt), Buffer.from(`${PHASES}]}`)]);
}

/** The file's name and folder are the agent's, and say when the job began and ended. */
function requireOwnTimes(summary: Summary, path: string): void {
  const endMs = endMsOf(summary);
  const isRight =
    endMs < Date.UTC(10_000, 0) &&
    dayOf(endMs) === basename(dirname(path)) &&
    path.endsWith(`${stemOf("", new Date(summary.startedAt).toISOString())}.json`);
  if (!isRight) throw new Error("its times are not those of its name");
}

/** Without `withPhases`, a long summary is given none, and only its head is read. Throws whatever is wrong. */
export function readStoredSummary(path: string, withPhases: boolean): Promise<Summary> {
  return withRegularFile(readablePath(path), async (file, { uid, size }) => {
    const json = await readJson(file, size, withPhases);
    const isTheAgents = uid === 0 || uid === lstatSync(dirname(path)).uid;
    if (!isTheAgents) requireModest(json);
    const summary = parseAs(SUMMARY, json.toString());
    requireOwnTimes(summary, path);
    if (!summary.job) throw new Error("it is not the summary of a job");
    // A file that is a user's can be believed only to be of that user's job.
    return isTheAgents ? summary : { ...summary, job: { ...summary.job, uid, user: userName(uid) ?? String(uid) } };
  });
}
