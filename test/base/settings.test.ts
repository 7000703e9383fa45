import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command, CommanderError, Option } from "commander";
import { describe, expect, test } from "vitest";
import { hasCode } from "../../src/base/errors.js";
import { addFlagsAndConfig, readSettings, shareConfigFile } from "../../src/base/settings/config-file.js";
import { BOOLEAN, listOf, oneOf, PATH, share, size, time, whole } from "../../src/base/settings/kinds.js";
import { defaultsOf, type SettingsTable, setting, settingsFromOptions } from "../../src/base/settings/setting.js";
import { CONFIG_TABLES } from "../../src/cli/config-tables.js";
import { RAMP_SETTINGS } from "../../src/cray/settings.js";
import { root } from "../harness/build-workload.js";
import { scratchFolder } from "../harness/fixtures.js";

function commandWith(table: SettingsTable): Command {
  const command = new Command().exitOverride().configureOutput({ writeErr: () => {} });
  return addFlagsAndConfig(command, table);
}

/** Gives the settings of a command with these flags and this configuration file. */
function settingsOf(table: SettingsTable, words: string[], toml: string | Buffer = "", folder = scratchFolder()) {
  const file = join(folder, "jobgauge.toml");
  writeFileSync(file, toml);
  const command = commandWith(table).parse(["--config", file, ...words], { from: "user" });
  shareConfigFile(command, [{ level: setting(PATH, { default: null, key: "other.level" }) }]);
  return readSettings(command, table)(table);
}

describe("a table of settings", () => {
  const TABLE = {
    waitMs: setting(time(100, 7_200_000), { default: 90_000, key: "a.wait", flag: "--wait <time>", help: "to wait" }),
    maxBytes: setting(whole(size(1024)), { default: 3 * 2 ** 29, key: "a.max", flag: "--max <size>", help: "to keep" }),
    budget: setting(share(0, 1), { default: 0.07, flag: "--budget <share>", help: "to use" }),
    way: setting(oneOf(["up", "down", "out"]), { default: null, key: "b.way", flag: "--way <way>", help: "to go" }),
    dirs: setting(listOf("paths", PATH, PATH.read), {
      default: [],
      key: "b.dirs",
      flag: "--dir <dir>",
      help: "to read",
    }),
    tidy: setting(BOOLEAN, { default: true, key: "b.tidy", flag: "--no-tidy", help: "leave a mess" }),
  };
  const DEFAULTS = { waitMs: 90_000, maxBytes: 1_610_612_736, budget: 0.07, way: null, dirs: [], tidy: true };

  test("gives its defaults when nothing is set", () => {
    expect(defaultsOf(TABLE)).toEqual(DEFAULTS);
    expect(settingsOf(TABLE, [])).toEqual(DEFAULTS);
    expect(settingsFromOptions({ waitMs: undefined, way: null }, TABLE)).toEqual(DEFAULTS);
  });

  test("shows each default in the help as it would be typed", () => {
    expect(commandWith(TABLE).options.map(({ description }) => description)).toEqual([
      "to wait (default: 90s)",
      "to keep (default: 1536M)",
      "to use (default: 7%)",
      "to go",
      "to read",
      "leave a mess",
      expect.stringContaining("TOML"),
    ]);
  });

  test("lets a flag win over its key, and a key over the default", () => {
    const toml = '[a]\nwait = "2m"\nmax = 4096\n[b]\ntidy = false\ndirs = ["/a"]';
    const expected = { ...DEFAULTS, waitMs: 3000, maxBytes: 4096, tidy: false, dirs: ["/b"] };
    expect(settingsOf(TABLE, ["--wait", "3s", "--dir", "/b"], toml)).toEqual(expected);
  });

  test("joins the lists of a repeated flag, and otherwise takes the last", () => {
    expect(settingsOf(TABLE, ["--dir", "/a", "--dir", "/b"]).dirs).toEqual(["/a", "/b"]);
    expect(settingsOf(RAMP_SETTINGS, ["--pause", "1s-2s", "--pause", "3s"]).pauseMs).toEqual([3000, 3000]);
  });

  test("says what was expected in the terms of the flag, the key or the option", () => {
    expect(() => settingsOf(TABLE, ["--wait", "3h"])).toThrow(/--wait.*'3h'.* Expected a time from 100ms to 2h\.$/);
    expect(() => settingsOf(TABLE, [], 'b.way = "in"')).toThrow('b.way: expected one of up, down, out, but got "in"');
    expect(() => settingsFromOptions({ waitMs: "3h" }, TABLE)).toThrow(
      "waitMs: expected a number from 100 to 7200000, but got '3h'",
    );
    expect(() => settingsFromOptions({ maxBytes: 2048.5 }, TABLE)).toThrow("a whole number of bytes, at least 1 KiB");
    expect(() => settingsFromOptions({ waitMs: null }, TABLE)).toThrow("but got null");
    expect(() => settingsFromOptions({ wait: 1 }, TABLE)).toThrow('there is no option "wait"; expected one of waitMs');
  });

  test.for([
    ["curly quotes", "[a]\nwait = “2m”", /line 2 \(wait = “2m”\): .*curly quotes/],
    ["a no-break space after a value", '[a]\nwait = "2m"\u00a0# why', /line 2 .*no-break space/],
    ["a time without quotes", "[a]\r\nwait = 2m", /line 2 .*go in quotes/],
    ["a fence from Markdown", "```toml\n[a]\n```", /line 1 \(```toml\)/],
    ["a value in Latin-1", Buffer.from('b.dirs = ["/caf\xe9"]', "latin1"), /b\.dirs: expected text in UTF-8/],
    ["more than 1 MiB", "#".repeat(2 ** 20 + 1), /jobgauge\.toml is over 1\.00 MiB/],
  ] as const)("refuses a file with %s, and names the cause", ([, toml, message]) => {
    const error = { code: "BAD_CONFIG", message: expect.stringMatching(message) };
    expect(() => settingsOf(TABLE, [], toml)).toThrow(expect.objectContaining(error));
  });

  test("reads a file with Latin-1, or a megabyte of no-break spaces, in a comment", () => {
    expect(settingsOf(TABLE, [], Buffer.from('# caf\xe9\na.wait = "2s"', "latin1")).waitMs).toBe(2000);
    expect(settingsOf(TABLE, [], `a.wait = "2s" #${"\u00a0".repeat(500_000)}.`).waitMs).toBe(2000);
  });

  test("skips another command's TOML table, but not a misspelt one", () => {
    expect(settingsOf(TABLE, [], "[other]\nlevl = 1")).toEqual(DEFAULTS);
    expect(() => settingsOf(TABLE, [], "[othr]\nlevel = 1")).toThrow("othr.level; the nearest is other.level");
  });
});

/** Every table that a settings.ts exports. */
const TABLES: [name: string, table: SettingsTable][] = [];
for (const path of readdirSync(join(root, "src"), { recursive: true, encoding: "utf8" })) {
  if (!path.endsWith("settings.ts")) continue;
  const exported: Record<string, SettingsTable> = await import(join(root, "src", path));
  TABLES.push(...Object.entries(exported).filter(([name]) => /^(?!DEFAULT_).*_SETTINGS$/.test(name)));
}
const SETTINGS = TABLES.flatMap(([tableName, table]) =>
  Object.entries(table).map(([name, each]) => ({ title: `${tableName}.${name}`, each })),
);

test("each key names one setting, whose table the command line knows to share the file", () => {
  const keyed = new Set(SETTINGS.map(({ each }) => each).filter(({ key }) => key !== undefined));
  expect(keyed.size).toBeGreaterThan(50);
  expect(new Set(Array.from(keyed, ({ key }) => key)).size).toBe(keyed.size);
  expect(CONFIG_TABLES.flatMap((table) => Object.values(table))).toEqual(expect.arrayContaining([...keyed]));
});

/** Between them, these have a good and a bad value for every setting. A new kind may need another. */
const TEXTS = [
  ["", "0", "3", "2000", "1.5", "50us", "250ms", "2s", "2h", "400d", "1s-5s", "5s-1s", "0-2,8"],
  ["512", "4K", "64M", "2T", "0%", "5%", "150%", "wait", "debug", "jobstats", "tree", "A=b"],
  ["/a/b", "/sys/fs/cgroup/a", "host:25", "me@example.org", "example.org", "two words"],
].flat();
const REFUSED = Symbol("refused");

function outcomeOf(read: () => Record<string, unknown>): unknown {
  try {
    return read().it;
  } catch (error) {
    if (error instanceof CommanderError || hasCode(error, "BAD_CONFIG") || hasCode(error, "BAD_OPTION")) return REFUSED;
    throw error;
  }
}

test.for(SETTINGS)("the flag, the key and the library agree on $title", ({ each }) => {
  const { kind, key, flag } = each;
  const table = { it: each };
  const folder = scratchFolder();
  const long = flag && new Option(flag).long;
  const byOption = (it: unknown) => outcomeOf(() => settingsFromOptions({ it }, table));
  /** Gives what comes of typing a value in each way that the setting has. */
  const typing = (typed: string | boolean): unknown[] => [
    ...(long
      ? [outcomeOf(() => settingsOf(table, [typeof typed === "string" ? `${long}=${typed}` : long], "", folder))]
      : []),
    ...(key ? [outcomeOf(() => settingsOf(table, [], `${key} = ${JSON.stringify(typed)}`, folder))] : []),
  ];

  // Whatever can be typed means the same everywhere.
  const samples = typeof each.default === "boolean" ? [!each.default, "yes"] : TEXTS;
  const outcomes = samples.map(typing);
  expect(outcomes).toEqual(outcomes.map((ways) => ways.map(() => ways[0])));
  const values = outcomes.flat().filter((value) => value !== REFUSED);
  expect(values.map(byOption)).toEqual(values);
  const hasBoth = values.length > 0 && outcomes.flat().includes(REFUSED);
  expect(hasBoth).toBe(Boolean(long ?? key));

  // Whatever the library takes or refuses, the default included, is taken or refused when it is typed.
  const candidates = [each.default, ...values, 0, 1, 99, 1024, 2 ** 21, 2 ** 31, 2 ** 45, ["/sys/fs/cgroup/a"]];
  const [example] = values;
  const spelt = candidates
    .filter(
      (value) => value !== null && typeof value === typeof example && Array.isArray(value) === Array.isArray(example),
    )
    .map((value) => ({ value, text: kind.spell(value) }))
    .filter(({ text }) => text !== "");
  expect(spelt.map(({ text }) => typing(text)[0])).toEqual(spelt.map(({ value }) => byOption(value)));
});
