// The files that `report` and `compare` read: recordings, and summaries as JSON.

import { JobgaugeError, messageOf } from "../../base/errors.js";
import { chunksOf, encodingOf } from "../../base/files/input.js";
import { abbreviated, printable } from "../../base/printable.js";
import { formatBytes, MiB } from "../../base/units.js";
import { SYNC } from "../recording/frame.js";
import { eventsOf, type RecordingEvent } from "../recording/reader.js";
import { checkAs, SUMMARY } from "../recording/schemas.js";
import type { Summary } from "../sampling/summary.js";

/** Three times what the most phases that a run can have come to. */
const MOST_JSON_BYTES = 400 * MiB;
const SNIFFED_BYTES = 64;

/** Null unless these first bytes are those of a JSON object. */
function jsonEncoding(head: Buffer): string | null {
  const encoding = encodingOf(head);
  const text = new TextDecoder(encoding).decode(head.subarray(0, SNIFFED_BYTES));
  return /^\s*(\{|\s$)/.test(text) && !head.includes(SYNC) ? encoding : null;
}

async function readJsonSummary(chunks: AsyncIterable<Buffer>, encoding: string, name: string): Promise<Summary> {
  const decoder = new TextDecoder(encoding);
  let text = "";
  for await (const chunk of chunks) {
    text += decoder.decode(chunk, { stream: true });
    if (text.length > MOST_JSON_BYTES) {
      throw new JobgaugeError("INPUT_INVALID", `${name} is over ${formatBytes(MOST_JSON_BYTES)}, and no summary is`);
    }
  }
  let value: { schema?: unknown; parts?: unknown } | undefined;
  try {
    value = JSON.parse(text);
    return checkAs(SUMMARY, value);
  } catch (cause) {
    if (typeof value?.schema === "number" && value.schema > 1) {
      const message = `${name} is a summary of schema ${value.schema}, and this jobgauge reads schema 1. Use a newer jobgauge.`;
      throw new JobgaugeError("FORMAT_TOO_NEW", message, { cause });
    }
    const problem = value?.parts ? "it merges several; give the files that it came from" : messageOf(cause);
    throw new JobgaugeError("INPUT_INVALID", `${name} is not a jobgauge summary: ${abbreviated(problem, 200)}`, {
      cause,
    });
  }
}

/** "-" is standard input. A summary file has no event but its summary. */
export async function* readInput(file: string): AsyncGenerator<RecordingEvent, void> {
  const name = file === "-" ? "standard input" : printable(file);
  const chunks = chunksOf(file === "-" ? 0 : file, name);
  let head = Buffer.alloc(0);
  while (head.length < SNIFFED_BYTES) {
    const { value } = await chunks.next();
    if (!value) break;
    head = Buffer.concat([head, value]);
  }
  async function* all(): AsyncGenerator<Buffer> {
    yield head;
    yield* chunks;
  }
  const encoding = jsonEncoding(head);
  try {
    if (encoding === null) yield* eventsOf(all(), name);
    else yield { type: "summary", summary: await readJsonSummary(all(), encoding, name) };
  } finally {
    await chunks.return();
  }
}

/** `onEvent` gets all that comes before the summary. */
export async function readSummary(file: string, onEvent: (event: RecordingEvent) => void): Promise<Summary> {
  for await (const event of readInput(file)) {
    if (event.type === "summary") return event.summary;
    onEvent(event);
  }
  throw new Error("the input ended without a summary");
}
