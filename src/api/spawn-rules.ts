// The rules for the arguments of each library call that starts a command.

import { isText, OBJECT, type Rule } from "../base/settings/check-options.js";
import { PATH } from "../base/settings/kinds.js";
import type { SpawnOptions } from "../core/measure/launcher/spawn.js";

function stream(kind: string, method: string): Rule {
  return {
    expected: `"inherit", "ignore", a descriptor or a ${kind} stream`,
    accepts: (value) =>
      value === "inherit" ||
      value === "ignore" ||
      (typeof value === "number" && Number.isInteger(value) && value >= 0) ||
      (typeof value === "object" && value !== null && method in value),
  };
}

export const COMMAND: Rule = {
  expected: 'an array of strings, such as ["sort", "big.txt"]',
  accepts: (value) => Array.isArray(value) && value.length > 0 && value.every(isText),
};

// A NUL would end a message to the launcher, and what follows it would be taken for the next.
const ENVIRONMENT: Rule = {
  expected: "an object whose names and values have no NUL",
  accepts: (value) => OBJECT.accepts(value) && Object.entries(value ?? {}).every((entry) => isText(entry.join())),
};

export const SPAWN_RULES: Record<keyof SpawnOptions, Rule> = {
  cwd: PATH,
  env: ENVIRONMENT,
  stdin: stream("readable", "read"),
  stdout: stream("writable", "write"),
  stderr: stream("writable", "write"),
};
