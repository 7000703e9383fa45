// The tests that `para` can make of a job's input or output file.
import { closeSync, constants, openSync, readSync, statSync } from "node:fs";
import { resolve } from "node:path";
import * as v from "valibot";
import { errnoName, reasonOf } from "../base/errors.js";

/** A file passes `line` if it is empty or ends in a newline. With a plus, the file must not be empty. */
export const FILE_TESTS = ["exists", "exists+", "line", "line+"] as const;

export const FileCheck = v.object({ test: v.picklist(FILE_TESTS), file: v.string() });
export type FileCheck = v.InferOutput<typeof FileCheck>;

function endsInNewline(path: string, size: number): boolean {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const last = Buffer.alloc(1);
    readSync(fd, last, 0, 1, size - 1);
    return last.toString() === "\n";
  } finally {
    closeSync(fd);
  }
}

/** Says what is wrong with the file, or returns null if it passes. A relative name is relative to `cwd`. */
export function faultIn({ test, file }: FileCheck, cwd: string): string | null {
  const path = resolve(cwd, file);
  try {
    const { size } = statSync(path);
    if (size === 0) return test.endsWith("+") ? `${file} is empty` : null;
    return test.startsWith("line") && !endsInNewline(path, size) ? `${file} has an incomplete last line` : null;
  } catch (error) {
    return errnoName(error) === "ENOENT" ? `${file} does not exist` : `${file} cannot be read: ${reasonOf(error)}`;
  }
}
