import { expect, test } from "vitest";
import { countOf, formatBytes, formatSeconds, parseBytes, parseMilliseconds } from "../../src/base/units.js";

test.for([
  ["200M", 209_715_200],
  ["1.5GiB", 1_610_612_736],
  ["512mb", 536_870_912],
  [" 2 g ", 2_147_483_648],
  ["300000kb", 307_200_000],
  ["1Ti", 1_099_511_627_776],
  ["4096", 4096],
] as const)("the size %j is %i bytes", ([text, bytes]) => expect(parseBytes(text)).toBe(bytes));

test.for(["", "M", "-1M", "1,5G", "1e3", "12 parsecs", "1MM", "99999P"])("%j is no size", (text) => {
  expect(() => parseBytes(text)).toThrow(`expected a size such as 200M or 1.5GiB, but got "${text}"`);
});

test.for([
  ["100us", 0.1],
  ["500µs", 0.5],
  ["1MS", 1],
  ["2.5s", 2500],
  ["10m", 600_000],
  ["12h", 43_200_000],
] as const)("the time %j is %d ms", ([text, ms]) => expect(parseMilliseconds(text)).toBe(ms));

test.for(["5", "ms", "-1s", "1:30", "1constructor"])("%j is no time", (text) => {
  expect(() => parseMilliseconds(text)).toThrow("with its unit");
});

test.for([
  [0, "0 KiB"],
  [2 ** 20 - 1, "1.00 MiB"],
  [12.34 * 2 ** 20, "12.3 MiB"],
  [2 ** 30 - 1, "1.00 GiB"],
  [3 * 2 ** 40, "3.00 TiB"],
] as const)("%d bytes are %s", ([bytes, text]) => expect(formatBytes(bytes)).toBe(text));

test.for([
  [0.000_042, "42 us"],
  [0.0042, "4.2 ms"],
  [0.9999, "1.00 s"],
  [59.99, "1m 00s"],
  [3599.9, "1h 00m"],
  [7 * 86_400 + 300, "168h 05m"],
] as const)("%d seconds are %s", ([seconds, text]) => expect(formatSeconds(seconds)).toBe(text));

test("counts have separators and plurals", () => {
  expect([countOf(1, "phase"), countOf(1_234_567, "phase")]).toEqual(["1 phase", "1,234,567 phases"]);
});
