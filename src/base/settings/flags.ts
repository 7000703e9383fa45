// The flags of settings. `jobgauge run` loads this file, so the configuration file is kept out of it.
import { type Command, Option } from "commander";
import { parsedBy } from "../command-line/arguments.js";
import { type Setting, type SettingsOf, type SettingsTable, settingsFrom } from "./setting.js";

function helpOf({ kind, default: fallback, help = "", defaultHelp }: Setting<unknown>): string {
  const shown = defaultHelp ?? (fallback === null || fallback === undefined ? "" : kind.spell(fallback));
  return shown === "" ? help : `${help} (default: ${shown})`;
}

/** The option remembers its setting, because two settings may have the same flag in different commands. */
class SettingOption extends Option {
  readonly setting: Setting<unknown>;

  constructor(flag: string, setting: Setting<unknown>) {
    super(flag, helpOf(setting));
    this.setting = setting;
    if (!this.required) return;
    const { kind } = setting;
    this.argParser((text: string, earlier: unknown) => {
      const value = parsedBy(kind.read)(text);
      return earlier !== undefined && kind.join ? kind.join(earlier, value) : value;
    });
  }
}

/** Gives `command` the flag of each setting that has one. */
export function addFlags(command: Command, ...tables: SettingsTable[]): Command {
  for (const setting of tables.flatMap((table) => Object.values(table))) {
    if (setting.flag !== undefined) command.addOption(new SettingOption(setting.flag, setting));
  }
  return command;
}

/** Gives the value of the setting's flag, or undefined if the flag was not given. */
export function flagValue(command: Command, setting: Setting<unknown>): unknown {
  const name = command.options
    .find((each) => each instanceof SettingOption && each.setting === setting)
    ?.attributeName();
  // A flag such as --no-energy has a value even when it is not given.
  return name !== undefined && command.getOptionValueSource(name) === "cli" ? command.getOptionValue(name) : undefined;
}

/** Gives the settings of a command that reads no configuration file. */
export function settingsFromFlags<Table extends SettingsTable>(command: Command, table: Table): SettingsOf<Table> {
  return settingsFrom(table, (setting) => flagValue(command, setting));
}
