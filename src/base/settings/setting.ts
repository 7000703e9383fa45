// A setting is described once, in a table in its feature's settings.ts. Its type, default, library check, flag, help
// and key all come from that description. The library imports this file, so commander and TOML are kept out of it.
import { checkOptions, type Rule } from "./check-options.js";
import type { Kind } from "./kinds.js";

interface Names {
  /** The key in the configuration file, after its table's name, such as "agent.listen". */
  key?: string;
  /** The flag as commander takes it, such as "--listen <address>". */
  flag?: string;
  /** The flag's line in the help. The default is added to it. */
  help?: string;
  /** The help gives these words as the default, for one that is worked out later, such as "look on PATH". */
  defaultHelp?: string;
}

export interface Setting<T> extends Names {
  kind: Kind<T>;
  default: T;
}

/** A table holds settings by the names that they have in the code and in the library's options. */
export type SettingsTable = Record<string, Setting<unknown>>;

/** Each setting of a table has a value here. A doc comment in the table carries over. */
export type SettingsOf<Table extends SettingsTable> = { [Name in keyof Table]: Table[Name]["default"] };

export type Optional<Settings> = { [Name in keyof Settings]?: Settings[Name] | undefined };

/** Describes a setting. One that may be left unset has the default null or undefined, which its type then includes. */
export function setting<T>(kind: Kind<T>, description: Names & { default: NoInfer<T> }): Setting<T>;
export function setting<T, Unset extends null | undefined>(
  kind: Kind<T>,
  description: Names & { default: Unset },
): Setting<T | Unset>;
export function setting(kind: Kind<unknown>, description: Names & { default: unknown }): Setting<unknown> {
  return { kind, ...description };
}

/** Gives each setting of `table` the value that `valueOf` finds, or its default if that is undefined. */
export function settingsFrom<Table extends SettingsTable>(
  table: Table,
  valueOf: (setting: Setting<unknown>, name: string) => unknown,
): SettingsOf<Table> {
  const entries = Object.entries(table).map(([name, each]) => {
    const value = valueOf(each, name);
    return [name, value === undefined ? each.default : value];
  });
  return Object.fromEntries(entries);
}

export function defaultsOf<Table extends SettingsTable>(table: Table): SettingsOf<Table> {
  return settingsFrom(table, () => undefined);
}

/** Gives the library's rule for each setting. A default is always allowed, even if it is null or Infinity. */
function rulesOf(table: SettingsTable): Record<string, Rule> {
  const ruleOf = ({ kind, default: fallback }: Setting<unknown>): Rule => ({
    expected: fallback === null ? `${kind.expected}, or null` : kind.expected,
    accepts: (value) => value === fallback || kind.accepts(value),
  });
  return Object.fromEntries(Object.entries(table).map(([name, each]) => [name, ruleOf(each)]));
}

/** Gives the settings that a library call's options ask for. `others` has the rules of the options that are not settings. */
export function settingsFromOptions<Table extends SettingsTable>(
  options: object,
  table: Table,
  others: Record<string, Rule> = {},
): SettingsOf<Table> {
  checkOptions(options, { ...rulesOf(table), ...others });
  return settingsFrom(table, (_, name) => Reflect.get(options, name));
}
