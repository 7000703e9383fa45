// The library's arguments are checked here, misspelt options included, so that nothing further in has to.
import { inspect } from "node:util";
import { JobgaugeError } from "../errors.js";

/** A rule says which JavaScript values an argument may have. */
export interface Rule {
  /** These words follow "expected" in the error. */
  expected: string;
  accepts: (value: unknown) => boolean;
}

/** Throws BAD_OPTION unless `rule` accepts `value`. */
export function check(name: string, value: unknown, rule: Rule): void {
  if (rule.accepts(value)) return;
  const found = inspect(value, { depth: 0, maxStringLength: 60, maxArrayLength: 5, breakLength: Infinity });
  throw new JobgaugeError("BAD_OPTION", `${name}: expected ${rule.expected}, but got ${found}`);
}

/** Throws BAD_OPTION for an option that has no rule or breaks it. One that is `undefined` counts as not given. */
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

/** Whether `value` is a string that can be passed to the system, which means that it has no NUL. */
export function isText(value: unknown): value is string {
  return typeof value === "string" && !value.includes("\0");
}

export const OBJECT: Rule = {
  expected: "an object",
  accepts: (value) => typeof value === "object" && value !== null && !Array.isArray(value),
};

export const FUNCTION: Rule = { expected: "a function", accepts: (value) => typeof value === "function" };

export const SIGNAL: Rule = { expected: "an AbortSignal", accepts: (value) => value instanceof AbortSignal };
