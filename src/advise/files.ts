// Finding and reading the summaries and recordings that a user names.
import { type Dirent, existsSync, opendirSync, statSync } from "node:fs";
import { basename, join, resolve, sep } from "node:path";
import { JobgaugeError, messageOf, reasonOf } from "../base/errors.js";
import { printable } from "../base/printable.js";
import { readInput, readWithoutPhases } from "../core/report/input.js";
import type { Summary } from "../core/sampling/summary.js";

export interface Sink {
  add(summary: Summary, name: string): void;
  warn(problem: string): void;
}

function isFile(entry: Dirent, path: string): boolean {
  try {
    return entry.isFile() || statSync(path).isFile();
  } catch {
    // Reading the file says what is wrong with it.
    return true;
  }
}

/** An earlier run's output is set aside under the first name, and one that is being written has the second. */
const NOT_A_RUN = /\.jobgauge-(old$|new-)/;

/** A link to a folder is not followed, so that there can be no loop. */
function* filesIn(folder: string, sink: Sink): Generator<string> {
  try {
    const dir = opendirSync(folder, { bufferSize: 256 });
    try {
      for (let entry = dir.readSync(); entry; entry = dir.readSync()) {
        const path = join(folder, entry.name);
        if (entry.isDirectory()) yield* filesIn(path, sink);
        else if (/\.(json|jgr)$/i.test(entry.name) && isFile(entry, path)) yield path;
      }
    } finally {
      dir.closeSync();
    }
  } catch (error) {
    sink.warn(`skipped ${printable(folder)}: ${reasonOf(error)}`);
  }
}

/** Gives the start of the run whose summary lies beside a recording, as job.json does beside job.jgr. */
function startOfTwin(file: string, isRead: (path: string) => boolean): string | undefined {
  const twin = file.replace(/(\.run\d+)?\.jgr$/, ".json");
  try {
    return twin !== file && isRead(twin) && existsSync(twin) ? readWithoutPhases(twin)?.startedAt : undefined;
  } catch {
    // The summary's own turn says what is wrong with it.
    return undefined;
  }
}

/** Gives null for a recording whose run is counted by its summary. */
async function readSlowly(file: string, twinStart: string | undefined, sink: Sink): Promise<Summary | null> {
  for await (const event of readInput(file)) {
    if (event.type === "start" && event.subject.startedAt === twinStart) break;
    if (event.type === "warning") sink.warn(printable(event.message));
    if (event.type === "summary") return event.summary;
  }
  return null;
}

function isFolder(path: string): boolean {
  try {
    return path !== "-" && statSync(path).isDirectory();
  } catch (cause) {
    throw new JobgaugeError("INPUT_UNREADABLE", `cannot read ${printable(path)}: ${reasonOf(cause)}`, { cause });
  }
}

/** A file that is named twice, or is also in a folder that is named, is read once. Throws if a path leads nowhere. */
export async function readFiles(paths: readonly string[], sink: Sink): Promise<void> {
  const named = new Map(paths.map((path) => [resolve(path), path]));
  const folders = new Set([...named].filter(([, path]) => isFolder(path)).map(([whole]) => join(whole, sep)));
  const isInFolder = (whole: string): boolean =>
    [...whole.matchAll(/\//g)].some(({ index }) => folders.has(whole.slice(0, index + 1)));
  const isRead = (path: string): boolean => named.has(resolve(path)) || isInFolder(resolve(path));

  for (const [whole, path] of named) {
    const isOneFolder = folders.has(join(whole, sep));
    // A shell's `*` takes these in too.
    if (NOT_A_RUN.test(basename(path))) continue;
    if (isInFolder(whole) && (isOneFolder || /\.(json|jgr)$/i.test(path))) continue;
    for (const file of isOneFolder ? filesIn(path, sink) : [path]) {
      let summary: Summary | null = null;
      try {
        if (file.endsWith(".json")) summary = readWithoutPhases(file);
        summary ??= await readSlowly(file, startOfTwin(file, isRead), sink);
      } catch (error) {
        sink.warn(`skipped a file: ${messageOf(error)}`);
      }
      if (summary) sink.add(summary, file);
    }
  }
}
