// Arguments are checked here, misspelt options included, so that nothing further in has to.
import { inspect } from "node:util";
import { JobgaugeError } from "../errors.js";

export interface Rule {
  expected: string;
  accepts: (value: unknown) => boolean;
}

export function check(name: string, value: unknown, rule: Rule): void {
  if (rule.accepts(value)) return;
  const found = inspect(value, { depth: 0, maxStringLength: 60, maxArrayLength: 5, breakLength: Infinity });
  throw new JobgaugeError("BAD_OPTION", `${name}: expected ${rule.expected}, but got ${found}`);
}

/** An option that is `undefined` counts as not given. */
export function checkOptions(options: object, rules: Record<string, Rule>): void {
  check("options", options, OBJECT);
  for (const [name, value] of Object.entries(options)) {
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (!rule) {
      throw new JobgaugeError(
        "BAD_OPTION",
        `there is no option "${name}"; expected one of ${Object.keys(rules).join(", ")}`,
      );
    }
    if (value !== undefined) check(name, value, rule);
  }
}

export type Optional<Settings> = { [Name in keyof Settings]?: Settings[Name] | undefined };

/** Checks the options, and lays those that are given over the defaults. */
export function settled<Settings extends object>(
  options: object,
  rules: Record<string, Rule>,
  defaults: Settings,
): Settings {
  checkOptions(options, rules);
  return { ...defaults, ...Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) };
}

export function orNull({ expected, accepts }: Rule): Rule {
  return { expected: `${expected}, or null`, accepts: (value) => value === null || accepts(value) };
}

export function textThat(expected: string, accepts: (text: string) => boolean): Rule {
  return { expected, accepts: (value) => isText(value) && accepts(value) };
}

export function oneOf(names: readonly string[]): Rule {
  return textThat(names.join(" or "), (text) => names.includes(text));
}

export function isText(value: unknown): value is string {
  return typeof value === "string" && !value.includes("\0");
}

export function wholeNumber(least: number, most: number, expected: string): Rule {
  return {
    expected,
    accepts: (value) => typeof value === "number" && Number.isInteger(value) && value >= least && value <= most,
  };
}

export const OBJECT: Rule = {
  expected: "an object",
  accepts: (value) => typeof value === "object" && value !== null && !Array.isArray(value),
};

export const PATH: Rule = { expected: "a path", accepts: (value) => isText(value) && value !== "" };

export const BOOLEAN: Rule = { expected: "true or false", accepts: (value) => typeof value === "boolean" };

export const FUNCTION: Rule = { expected: "a function", accepts: (value) => typeof value === "function" };
