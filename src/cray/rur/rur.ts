// Reads RUR as a stream, in memory that does not grow with it.
import { StringDecoder } from "node:string_decoder";
import { abbreviated } from "../../base/printable.js";
import { MiB } from "../../base/units.js";
import { parseRurLine, type RurRecord } from "./rur-line.js";

const MAX_LINE_LENGTH = MiB;
/** A repeated apid is noticed among at least this many before it. */
const APIDS_REMEMBERED = 20_000;

export type RurEvent =
  /** `joules` is null unless the record is an energy record. */
  | { type: "record"; record: RurRecord; joules: number | null }
  | { type: "problem"; line: number; message: string }
  /** `joules` counts each apid once, and is null if none had a usable figure. */
  | { type: "end"; joules: number | null };

/** A sum that takes each apid once, at its highest figure. */
class Total {
  joules: number | null = null;
  #recent = new Map<string | number, number>();
  #older = new Map<string | number, number>();

  add({ jobId, apid }: RurRecord, joules: number): void {
    // Joining copies the id, which would otherwise keep its whole chunk of the file alive.
    const key = jobId === null ? apid : [apid, jobId].join(" ");
    const earlier = this.#recent.get(key) ?? this.#older.get(key) ?? 0;
    this.joules = (this.joules ?? 0) + Math.max(0, joules - earlier);
    this.#recent.set(key, Math.max(joules, earlier));
    if (this.#recent.size >= APIDS_REMEMBERED) [this.#older, this.#recent] = [this.#recent, new Map()];
  }
}

function energyIn({ data }: RurRecord): { joules: number | null; problem: string | null } {
  const { energy_used: used, traceback, value } = typeof data === "string" ? {} : data;
  const joules = typeof used === "number" && used >= 0 && used <= Number.MAX_SAFE_INTEGER ? used : null;
  const shown = (item: unknown): string => abbreviated(typeof item === "number" ? `${item}` : JSON.stringify(item), 80);
  if (traceback !== undefined) return { joules, problem: `the energy plugin failed: ${shown(value ?? traceback)}` };
  if (used === undefined) return { joules, problem: "the energy record has no energy_used" };
  return { joules, problem: joules === null ? `expected joules in energy_used, but found ${shown(used)}` : null };
}

function eventsOf(text: string, line: number, total: Total): RurEvent[] {
  try {
    if (text.length > MAX_LINE_LENGTH) throw new SyntaxError(`it is longer than ${MAX_LINE_LENGTH} characters`);
    // A byte order mark counts as space.
    const trimmed = text.trim();
    if (trimmed === "") return [];
    const record = parseRurLine(trimmed, line);
    const { joules = null, problem = null } = record.plugin === "energy" ? energyIn(record) : {};
    if (joules !== null) total.add(record, joules);
    const found: RurEvent = { type: "record", record, joules };
    return problem === null ? [found] : [found, { type: "problem", line, message: problem }];
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return [{ type: "problem", line, message: error.message }];
  }
}

/**
 * Yields a batch of events for each chunk. A batch must be read to its end before the next is asked for, and the last
 * event is "end". This is several times faster than awaiting each event, or than holding a chunk's worth.
 */
export async function* rurBatches(
  chunks: AsyncIterable<Uint8Array | string>,
): AsyncGenerator<Iterable<RurEvent>, void> {
  const decoder = new StringDecoder();
  const total = new Total();
  let line = 0;
  let unfinished = "";
  let afterReturn = false;

  function* read(chunk: string): Generator<RurEvent> {
    const text = chunk.includes("\r") ? chunk.replace(/\r\n?/g, "\n") : chunk;
    let start = afterReturn && chunk.startsWith("\n") ? 1 : 0;
    if (chunk !== "") afterReturn = chunk.endsWith("\r");
    for (let end: number; (end = text.indexOf("\n", start)) >= 0; start = end + 1) {
      for (const event of eventsOf(unfinished + text.slice(start, end), ++line, total)) yield event;
      unfinished = "";
    }
    if (unfinished.length <= MAX_LINE_LENGTH) unfinished += text.slice(start);
  }

  for await (const chunk of chunks) yield read(typeof chunk === "string" ? chunk : decoder.write(chunk));
  yield [...eventsOf(unfinished + decoder.end(), ++line, total), { type: "end", joules: total.joules }];
}
