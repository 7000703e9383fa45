// The kinds of value that a setting can have: a time, a size, a path and so on.
import { toJson } from "../printable.js";
import {
  parseBytes,
  parseCount,
  parseMilliseconds,
  parseShare,
  spellBytes,
  spellMilliseconds,
  spellShare,
} from "../units.js";
import { isText, type Rule } from "./check-options.js";

/** A kind is the library's rule for a value, and the way in which a person types that value. */
export interface Kind<T> extends Rule {
  /** Reads the text of a flag or a value from TOML. Throws an error that says what was expected. */
  read: (typed: unknown) => T;
  /** Writes a value as it would be typed. It gives "" for a value that cannot be typed, such as an empty list. */
  spell(value: T): string;
  /** Joins the values of a flag that is given twice. Without this, the later value wins. */
  join?(earlier: T, later: T): T;
}

interface KindDescription<T> extends Rule {
  /** These words follow "expected" in the error for a flag or a key, if they differ from the library's. */
  expectedText?: string;
  /** Gives null, or throws an error of its own, for text that is malformed. */
  parse: (text: string) => T | null;
  spell?: (value: T) => string;
}

/** Makes a kind whose typed values must pass the library's rule too, so that the two cannot disagree. */
export function kind<T>(description: KindDescription<T>): Kind<T> {
  const { expected, expectedText = expected, accepts, parse, spell = String } = description;
  const read = (typed: unknown): T => {
    const value = typeof typed === "string" || typeof typed === "number" ? parse(String(typed).trim()) : null;
    if (value !== null && accepts(value)) return value;
    throw new Error(`expected ${expectedText}, but got ${toJson(typed)}`);
  };
  return { expected, accepts, read, spell };
}

export function text(expected: string, accepts = (given: string): boolean => given !== ""): Kind<string> {
  return kind({ expected, accepts: (value) => isText(value) && accepts(value), parse: (given) => given });
}

export const PATH = text("a path");

/** A flag or a key may spell the word in any case. */
export function oneOf<const Word extends string>(words: readonly Word[]): Kind<Word> {
  return kind({
    expected: words.length > 2 ? `one of ${words.join(", ")}` : words.join(" or "),
    accepts: (value) => words.some((word) => word === value),
    parse: (given) => words.find((word) => word === given.toLowerCase()) ?? null,
  });
}

export const BOOLEAN: Kind<boolean> = {
  expected: "true or false",
  accepts: (value) => typeof value === "boolean",
  read(typed) {
    if (typeof typed === "boolean") return typed;
    throw new Error(`expected true or false, without quotes, but got ${toJson(typed)}`);
  },
  spell: () => "",
};

/** The library takes null as well. A flag or a key has no way to say it. */
export function orNull<T>(base: Kind<T>): Kind<T | null> {
  return {
    ...base,
    expected: `${base.expected}, or null`,
    accepts: (value) => value === null || base.accepts(value),
    spell: (value) => (value === null ? "" : base.spell(value)),
  };
}

/** Makes an array, from a flag that may be repeated or a key that may be an array. Each text gives one or more items. */
export function listOf<Item>(expected: string, item: Rule, read: (typed: unknown) => Item | Item[]): Kind<Item[]> {
  return {
    expected: `an array of ${expected}`,
    accepts: (value) => Array.isArray(value) && value.every(item.accepts),
    read: (typed) => [typed].flat().flatMap((each) => read(each)),
    spell: (items) => items.join(),
    join: (earlier, later) => [...earlier, ...later],
  };
}

/** The most that a count or a size can be. A message does not mention it. */
export const UNBOUNDED = Number.MAX_SAFE_INTEGER;

function within(least: number, most: number): Rule["accepts"] {
  return (value) => typeof value === "number" && value >= least && value <= most;
}

function describeRange(least: number, most: number, spell: (value: number) => string = String): string {
  return most === UNBOUNDED ? `of at least ${spell(least)}` : `from ${spell(least)} to ${spell(most)}`;
}

export function number(least: number, most: number): Kind<number> {
  return kind({ expected: `a number ${describeRange(least, most)}`, accepts: within(least, most), parse: Number });
}

export function wholeNumber(
  least: number,
  most: number,
  expected = `a whole number ${describeRange(least, most)}`,
): Kind<number> {
  return kind({
    expected,
    accepts: (value) => Number.isInteger(value) && within(least, most)(value),
    parse: parseCount,
    spell: (value) => (Number.isFinite(value) ? String(value) : ""),
  });
}

/** The library refuses a fraction, and a typed value is rounded. */
export function whole(base: Kind<number>): Kind<number> {
  return {
    ...base,
    expected: base.expected.replace("a number", "a whole number"),
    accepts: (value) => Number.isInteger(value) && base.accepts(value),
    read: (typed) => Math.round(base.read(typed)),
  };
}

/** A time is typed with its unit, and is in milliseconds in the library. */
export function time(leastMs: number, mostMs: number): Kind<number> {
  return kind({
    ...number(leastMs, mostMs),
    expectedText: `a time ${describeRange(leastMs, mostMs, spellMilliseconds)}`,
    parse: parseMilliseconds,
    spell: spellMilliseconds,
  });
}

/** A share is typed as "5%", and is 0.05 in the library. */
export function share(least: number, most: number): Kind<number> {
  return kind({
    ...number(least, most),
    expectedText: `a share ${describeRange(least, most, spellShare)}`,
    parse: parseShare,
    spell: spellShare,
  });
}

/** A size is typed as "200M", and is in bytes in the library. A bare number is bytes too, unless it `needsUnit`. */
export function size(leastBytes: number, mostBytes = UNBOUNDED, { needsUnit = false } = {}): Kind<number> {
  const range = describeRange(leastBytes, mostBytes, spellBytes);
  const inFull = describeRange(leastBytes, mostBytes, (bytes) => spellBytes(bytes).replace(/[KMGTP]/, " $&iB"));
  return kind({
    expected: `a number of bytes, ${inFull.replace(/^of /, "")}`,
    expectedText: needsUnit ? `a size ${range}, with its unit` : `a size ${range} (one with no unit is in bytes)`,
    accepts: within(leastBytes, mostBytes),
    parse: (given) => (needsUnit && /^[\d.]+$/.test(given) ? null : parseBytes(given)),
    spell: spellBytes,
  });
}

export const PROCESS_ID = wholeNumber(1, 2 ** 31 - 1, "a process id");

/** This kind is for flags that have no twin in the library, and take any time but 0. */
export const POSITIVE_TIME = kind({
  expected: "a time of more than 0",
  accepts: (ms) => Number(ms) > 0,
  parse: parseMilliseconds,
});
