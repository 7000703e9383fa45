// Settings that are both keys of the configuration file and, most of them, flags. A flag wins.
import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import { parsedBy } from "../command-line/arguments.js";
import { type Reader, readConfig } from "./config-file.js";

const DEFAULT_CONFIG = "/etc/jobgauge.toml";

/** A table lists every key of each TOML table that it touches. A setting without a flag is for the file alone. */
export type SettingsTable<Settings> = {
  [Name in keyof Settings]-?: [
    key: string,
    flag: string | null,
    help: string,
    read: (value: unknown) => Settings[Name],
  ];
};

type AnyTable = Record<string, [key: string, flag: string | null, help: string, read: Reader]>;

/** `parse` gives null for text that is not what is `expected`. */
export function text<T>(expected: string, parse: (text: string) => T | null): (value: unknown) => T {
  return (value) => {
    const parsed = typeof value === "string" || typeof value === "number" ? parse(String(value).trim()) : null;
    if (parsed === null) throw new Error(`expected ${expected}, but got ${JSON.stringify(value)}`);
    return parsed;
  };
}

export function ranged(
  [least, most]: readonly [number, number],
  parse: (text: string) => number,
  expected: string,
): (value: unknown) => number {
  return text(expected, (given) => (parse(given) >= least && parse(given) <= most ? parse(given) : null));
}

export function oneOf<Word extends string>(words: readonly Word[]): (value: unknown) => Word {
  return text(words.join(" or "), (given) => words.find((word) => word === given.toLowerCase()) ?? null);
}

export const path = text("a path", (given) => given || null);

export function onOrOff(value: unknown): boolean {
  if (typeof value === "boolean") return value;
  throw new Error(`expected true or false, without quotes, but got ${JSON.stringify(value)}`);
}

function optionFor(flag: string, help: string, read: Reader): Option {
  const option = new Option(flag, help);
  if (option.isBoolean()) return option;
  return option.argParser((given: string, earlier: unknown) => {
    const value = parsedBy(read)(given);
    return Array.isArray(value) && Array.isArray(earlier) ? [...earlier, ...value] : value;
  });
}

/** Adds the flags of these settings, and --config. */
export function addSettingOptions(command: Command, ...tables: AnyTable[]): Command {
  for (const [, flag, help, read] of tables.flatMap((table) => Object.values(table))) {
    if (flag !== null) command.addOption(optionFor(flag, help, read));
  }
  return command.option("--config <file>", `settings as TOML (default: ${DEFAULT_CONFIG}, if there is one)`);
}

/** Gives what makes the settings of any of these tables from their defaults. Throws BAD_CONFIG. */
export function readSettings(
  command: Command,
  ...tables: AnyTable[]
): <Settings>(table: SettingsTable<Settings>, defaults: Settings) => Settings {
  const valueOf = (flag: string | null): unknown => {
    const name = flag && new Option(flag).attributeName();
    // A flag such as --no-energy has a value even when it is not given.
    return name && command.getOptionValueSource(name) === "cli" ? command.getOptionValue(name) : undefined;
  };
  const file: string | undefined = command.opts().config ?? (existsSync(DEFAULT_CONFIG) ? DEFAULT_CONFIG : undefined);
  const readers = new Map(tables.flatMap((table) => Object.values(table)).map(([key, , , read]) => [key, read]));
  const configured = file === undefined ? new Map<string, unknown>() : readConfig(file, readers);
  return (table, defaults) => {
    const given = Object.entries<AnyTable[string]>(table)
      .map(([name, [key, flag]]) => [name, valueOf(flag) ?? configured.get(key)])
      .filter(([, value]) => value !== undefined);
    return { ...defaults, ...Object.fromEntries(given) };
  };
}
