// The configuration file: TOML, with a table for each part of jobgauge. A flag wins over its key.
import { existsSync } from "node:fs";
import type { Command } from "commander";
import { distance } from "fastest-levenshtein";
import { parse, TomlError } from "smol-toml";
import { JobgaugeError, messageOf } from "../errors.js";
import { linesOf, readText } from "../files/input.js";
import { abbreviated, printable } from "../printable.js";
import { MiB } from "../units.js";
import { addFlags, flagValue } from "./flags.js";
import { type Setting, type SettingsOf, type SettingsTable, settingsFrom } from "./setting.js";

const DEFAULT_CONFIG = "/etc/jobgauge.toml";

function byKey(tables: SettingsTable[]): Map<string, Setting<unknown>> {
  const settings = tables.flatMap((table) => Object.values(table));
  return new Map(settings.flatMap((setting) => (setting.key === undefined ? [] : [[setting.key, setting]])));
}

const tableOf = (key: string): string => key.slice(0, Math.max(0, key.indexOf(".")));

/** A key in the wrong table is nearest to itself in the right one, so the table's name only breaks ties. */
function nearest(key: string, known: string[]): string | undefined {
  const typed = key.toLowerCase().slice(0, 128);
  const last = (name: string): string => name.slice(name.lastIndexOf(".") + 1);
  const byName = (other: string): number => distance(last(typed), last(other));
  // Tables that are three edits away or more are unrelated, and keep the order of `known`.
  const byTable = (other: string): number => Math.min(distance(tableOf(typed), tableOf(other)), 3);
  return known.toSorted((a, b) => byName(a) - byName(b) || byTable(a) - byTable(b))[0];
}

/** TOML allows neither the lone CR of some editors, nor the no-break spaces of a line pasted from a web page. */
function asTyped(text: string): string {
  // A no-break space between a line's first and last quotes may be part of a value.
  const spaced = (line: string): string => line.trim().replace(/^[^"']+/, (bare) => bare.replaceAll("\u00a0", " "));
  return Array.from(linesOf(text), spaced).join("\n");
}

/** Gives the likely cause of a syntax error in `line`, to follow the parser's own words. */
function hintFor(problem: string, line: string): string {
  if (/[\u2018-\u201f]/.test(line)) return "; it has curly quotes, where TOML needs straight ones";
  if (line.includes("\u00a0")) return "; it has a no-break space";
  return /value|numeric|end-of-line/.test(problem) ? "; sizes, times and paths go in quotes" : "";
}

function* entriesOf(table: object, prefix = ""): Generator<[key: string, value: unknown]> {
  for (const [name, value] of Object.entries(table)) {
    const isTable = typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);
    if (isTable && prefix === "") yield* entriesOf(value, `${name}.`);
    else yield [prefix + name, value];
  }
}

/**
 * Gives the values that the file has for the settings of `tables`. A TOML table that only the settings of `shared` use
 * belongs to another command, so a slip in it does not stop this one. Throws BAD_CONFIG.
 */
export function readConfig(
  file: string,
  tables: SettingsTable[],
  shared: SettingsTable[],
): Map<Setting<unknown>, unknown> {
  const fail = (problem: string, cause?: unknown): JobgaugeError =>
    new JobgaugeError("BAD_CONFIG", printable(`${file}: ${problem}`), { cause });
  let text = "";
  let document: object;
  try {
    text = asTyped(readText(file, MiB));
    document = parse(text);
  } catch (cause) {
    if (!(cause instanceof TomlError)) throw new JobgaugeError("BAD_CONFIG", messageOf(cause), { cause });
    const [problem = ""] = cause.message.replace(/^Invalid TOML document: /, "").split("\n");
    const line = text.split("\n")[cause.line - 1] ?? "";
    throw fail(`line ${cause.line} (${abbreviated(line, 60)}): ${problem}${hintFor(problem, line)}`, cause);
  }

  const ours = byKey(tables);
  const allKeys = [...byKey([...tables, ...shared]).keys()];
  const skipped = new Set(allKeys.map(tableOf));
  for (const key of ours.keys()) skipped.delete(tableOf(key));
  const values = new Map<Setting<unknown>, unknown>();
  for (const [key, value] of entriesOf(document)) {
    if (skipped.has(tableOf(key))) continue;
    const setting = ours.get(key);
    if (!setting) throw fail(`there is no setting ${key}; the nearest is ${nearest(key, allKeys)}`);
    if (JSON.stringify(value).includes("\ufffd")) throw fail(`${key}: expected text in UTF-8, but found other bytes`);
    try {
      values.set(setting, setting.kind.read(value));
    } catch (cause) {
      throw fail(`${key}: ${messageOf(cause)}`, cause);
    }
  }
  return values;
}

/** Tells `command` of all the settings that share the file. */
export function shareConfigFile(command: Command, tables: SettingsTable[]): void {
  command.setOptionValue("sharedSettings", tables);
}

/** Gives `command` the flags of these settings, and --config. */
export function addFlagsAndConfig(command: Command, ...tables: SettingsTable[]): Command {
  const help = `settings as TOML (default: ${DEFAULT_CONFIG}, if there is one)`;
  return addFlags(command, ...tables).option("--config <file>", help);
}

/**
 * Reads the configuration file, and returns a function that gives the settings of any of `tables`. Between them,
 * `tables` must have every key of each TOML table that they use. Throws BAD_CONFIG.
 */
export function readSettings(
  command: Command,
  ...tables: SettingsTable[]
): <Table extends SettingsTable>(table: Table) => SettingsOf<Table> {
  const { config, sharedSettings = [] } = command.opts<{
    config?: string;
    sharedSettings?: SettingsTable[];
  }>();
  const file = config ?? (existsSync(DEFAULT_CONFIG) ? DEFAULT_CONFIG : undefined);
  const configured = file === undefined ? undefined : readConfig(file, tables, sharedSettings);
  return (table) => settingsFrom(table, (setting) => flagValue(command, setting) ?? configured?.get(setting));
}
