// The configuration file: TOML, with a table for each part of jobgauge.
import { distance } from "fastest-levenshtein";
import { parse, TomlError } from "smol-toml";
import { JobgaugeError, messageOf } from "../errors.js";
import { linesOf, readText } from "../files/input.js";
import { printable } from "../printable.js";
import { MiB } from "../units.js";

/** A command checks the tables that it reads. A slip in another is not its concern, and does not stop it. */
const TABLES = ["agent", "history", "energy", "guard", "mail", "pbs", "policy", "cray", "power"];

/** Takes a value as TOML has it, or as the text of a flag. Throws an error that says what was expected. */
export type Reader = (value: unknown) => unknown;

/** A key in the wrong table is nearest to itself in the right one. */
function nearest(key: string, known: string[]): string | undefined {
  const last = (name: string): string => name.replace(/.*\./, "").toLowerCase().slice(0, 64);
  return known.toSorted((a, b) => distance(last(key), last(a)) - distance(last(key), last(b)))[0];
}

/** TOML allows neither the lone CR of some editors, nor the no-break spaces of a line pasted from a web page. */
function asTyped(text: string): string {
  // A no-break space between a line's first and last quotes may be part of a value.
  const spaced = (line: string): string => line.trim().replace(/^[^"']+/, (bare) => bare.replaceAll("\u00a0", " "));
  return Array.from(linesOf(text), spaced).join("\n");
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
    table = parse(asTyped(readText(file, MiB)));
  } catch (cause) {
    if (!(cause instanceof TomlError)) throw new JobgaugeError("BAD_CONFIG", messageOf(cause), { cause });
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
