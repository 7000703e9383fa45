// The files that `report` and `compare` read: recordings, and summaries as JSON.
import { closeSync } from "node:fs";
import { formatTooNew, JobgaugeError, messageOf } from "../../base/errors.js";
import { chunksOf, decodeText, openInput, readText } from "../../base/files/input.js";
import { abbreviated, printable } from "../../base/printable.js";
import { MiB } from "../../base/units.js";
import { SYNC } from "../recording/frame.js";
import { eventsOf, type RecordingEvent } from "../recording/reader.js";
import { takeAsSummary } from "../recording/schemas.js";
import type { Summary } from "../sampling/summary.js";

/** This is three times the size of a summary with as many phases as a run can have. */
const MOST_JSON_BYTES = 400 * MiB;
const SNIFFED_BYTES = 64;

/** Whether these first bytes are meant as JSON and not as a recording: they are blank, or a line opens an object. */
function isJson(head: Buffer): boolean {
  const text = decodeText(head);
  return !head.includes(SYNC) && (/^[ \t]*\{/m.test(text) || /^\s+$/.test(text));
}

/** JSON.parse gives a position in the text, which an editor cannot go to as it can to a line. */
function withLine(message: string, text: string): string {
  return message.replace(/at position (\d+).*/, (_, position: string) => {
    let line = 1;
    for (let at = text.indexOf("\n"); at !== -1 && at < Number(position); at = text.indexOf("\n", at + 1)) line++;
    return `at line ${line}`;
  });
}

function parseSummary(text: string, name: string, withPhases = true): Summary {
  let value: { schema?: unknown; parts?: unknown; phases?: unknown } | null = null;
  try {
    value = JSON.parse(text);
    if (!withPhases && Array.isArray(value?.phases)) value.phases = [];
    return takeAsSummary(value);
  } catch (cause) {
    if (typeof value?.schema === "number" && value.schema > 1) {
      throw formatTooNew(`${name} is a summary of schema ${value.schema}`, 1);
    }
    const problem = value?.parts
      ? "it merges several; give the files that it came from"
      : withLine(messageOf(cause), text);
    throw new JobgaugeError("INPUT_INVALID", `${name} is not a jobgauge summary: ${abbreviated(problem, 200)}`, {
      cause,
    });
  }
}

/** Reads a summary file at once, for a reader of very many. It gives null for a file that is not JSON. */
export function readWithoutPhases(file: string): Summary | null {
  const name = printable(file);
  const text = readText(file, MOST_JSON_BYTES);
  return /^\s*\{/.test(text) ? parseSummary(text, name, false) : null;
}

/** Yields the events of a recording, or the one event of a summary file. The file "-" is standard input. */
export async function* readInput(file: string): AsyncGenerator<RecordingEvent, void> {
  const name = file === "-" ? "standard input" : printable(file);
  const fd = file === "-" ? 0 : openInput(file);
  const chunks = chunksOf(fd, name);
  let head = Buffer.alloc(0);
  async function* all(): AsyncGenerator<Buffer> {
    yield head;
    yield* chunks;
  }
  try {
    while (head.length < SNIFFED_BYTES) {
      const { value } = await chunks.next();
      if (!value) break;
      head = Buffer.concat([head, value]);
    }
    if (isJson(head)) yield { type: "summary", summary: parseSummary(readText(fd, MOST_JSON_BYTES, name, head), name) };
    else yield* eventsOf(all(), name);
  } finally {
    if (file !== "-") closeSync(fd);
  }
}

/** Reads a file to its summary, and gives `onEvent` each event that comes before that. */
export async function readSummary(file: string, onEvent: (event: RecordingEvent) => void): Promise<Summary> {
  for await (const event of readInput(file)) {
    if (event.type === "summary") return event.summary;
    onEvent(event);
  }
  throw new Error("the input ended without a summary");
}
