// The configuration file: TOML, with a table for each part of jobgauge.
import { closeSync, openSync, readSync } from "node:fs";
import { parse, TomlError } from "smol-toml";
import { JobgaugeError, messageOf, reasonOf } from "../errors.js";
import { encodingOf } from "../files/input.js";
import { printable } from "../printable.js";
import { MiB } from "../units.js";

/** A command checks the tables that it reads. A slip in another is not its concern, and does not stop it. */
const TABLES = ["agent", "history", "energy", "guard", "mail", "pbs", "policy", "cray", "power"];

/** Takes a value as TOML has it, or as the text of a flag. Throws an error that says what was expected. */
export type Reader = (value: unknown) => unknown;

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((row[j] ?? 0) + (a[i] === b[j] ? 0 : 1), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}

/** A key in the wrong table is nearest to itself in the right one. */
function nearest(key: string, known: string[]): string | undefined {
  const last = (name: string): string => name.replace(/.*\./, "").toLowerCase().slice(0, 64);
  return known.toSorted((a, b) => editDistance(last(key), last(a)) - editDistance(last(key), last(b)))[0];
}

/** It may be a pipe or a device, whose size is not known beforehand. */
function readText(file: string): string {
  const buffer = Buffer.allocUnsafe(MiB + 1);
  const fd = openSync(file, "r");
  let size = 0;
  try {
    for (let count = -1; count !== 0; size += count) count = readSync(fd, buffer.subarray(size));
  } finally {
    closeSync(fd);
  }
  if (size > MiB) throw new Error("it is over 1 MiB");
  const bytes = buffer.subarray(0, size);
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** TOML allows neither the lone CR of some editors, nor the no-break spaces of a line pasted from a web page. */
function asTyped(text: string): string {
  return text
    .replace(/\r\n?/g, "\n")
    .replace(/^[^"'\n]+|\u00a0[\u00a0 ]*$/gm, (bare) => bare.replaceAll("\u00a0", " "));
}

function* entriesOf(table: object, prefix = ""): Generator<[key: string, value: unknown]> {
  for (const [name, value] of Object.entries(table)) {
    const isTable = typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);
    if (isTable && prefix === "") yield* entriesOf(value, `${name}.`);
    else yield [prefix + name, value];
  }
}

/** `readers` and the result are both by keys such as "agent.listen". Throws BAD_CONFIG. */
export function readConfig(file: string, readers: Map<string, Reader>): Map<string, unknown> {
  const fail = (problem: string, cause?: unknown): JobgaugeError =>
    new JobgaugeError("BAD_CONFIG", printable(`${file}: ${problem}`), { cause });
  let table: object;
  try {
    table = parse(asTyped(readText(file)));
  } catch (cause) {
    if (!(cause instanceof TomlError)) throw fail(reasonOf(cause), cause);
    const [problem] = cause.message.replace(/^Invalid TOML document: /, "").split("\n");
    throw fail(
      `line ${cause.line}: ${problem}${/value|end-of-line/.test(problem ?? "") ? "; sizes, times and paths go in quotes" : ""}`,
      cause,
    );
  }

  const tableOf = (key: string): string => key.slice(0, Math.max(0, key.indexOf(".")));
  const ours = new Set([...readers.keys()].map(tableOf));
  const values = new Map<string, unknown>();
  for (const [key, value] of entriesOf(table)) {
    if (TABLES.includes(tableOf(key)) && !ours.has(tableOf(key))) continue;
    const read = readers.get(key);
    if (!read) throw fail(`there is no setting ${key}; the nearest is ${nearest(key, [...readers.keys()])}`);
    try {
      values.set(key, read(value));
    } catch (cause) {
      throw fail(`${key}: ${messageOf(cause)}`, cause);
    }
  }
  return values;
}
