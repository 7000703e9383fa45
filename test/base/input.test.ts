import { closeSync, openSync, readSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { linesOf, readText } from "../../src/base/files/input.js";
import { MiB } from "../../src/base/units.js";
import { scratchFolder } from "../harness/fixtures.js";

function fileOf(bytes: Buffer | string): string {
  const file = join(scratchFolder(), "text");
  writeFileSync(file, bytes);
  return file;
}

function opened(file: string): number {
  const fd = openSync(file, "r");
  onTestFinished(() => closeSync(fd));
  return fd;
}

// The text is long enough for characters to straddle the chunks in which it is read.
const TEXT = "é€𝄞 ".repeat(30_000);

test.for([
  ["UTF-8", Buffer.from(TEXT)],
  ["UTF-8 with a byte order mark", Buffer.from(`\ufeff${TEXT}`)],
  ["UTF-16", Buffer.from(`\ufeff${TEXT}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\ufeff${TEXT}`, "utf16le").swap16()],
] as const)("%s is decoded, also when the caller has read its first byte", ([, bytes]) => {
  const file = fileOf(bytes);
  expect(readText(file, MiB)).toBe(TEXT);
  const fd = opened(file);
  const head = Buffer.alloc(1);
  readSync(fd, head);
  expect(readText(fd, MiB, file, head)).toBe(TEXT);
});

test("a file may be as long as its limit, and a longer one is refused before it is read", () => {
  const file = fileOf("ab");
  truncateSync(file, MiB);
  expect(readText(file, MiB)).toHaveLength(MiB);
  truncateSync(file, MiB + 1);
  const fd = opened(file);
  expect(() => readText(fd, MiB, "it")).toThrow(
    expect.objectContaining({ code: "INPUT_INVALID", message: "it is over 1.00 MiB" }),
  );
  expect(readText(fd, 2 * MiB).slice(0, 2)).toBe("ab");
});

test("an endless device is refused at the limit", () => {
  expect(() => readText("/dev/zero", MiB)).toThrow("/dev/zero is over 1.00 MiB");
});

test.for([
  ["", []],
  ["a", ["a"]],
  ["a\n\nb\n", ["a", "", "b"]],
  ["a\r\n\r\nb\r\r\nc", ["a", "", "b", "c"]],
  ["a\r\rb\r", ["a", "", "b"]],
] as const)("the lines of %j are %j", ([text, lines]) => expect([...linesOf(text)]).toEqual(lines));
