import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { JobgaugeError } from "../../src/base/errors.js";
import { type ListEntry, readJobList } from "../../src/parasol/list/job-list.js";
import { scratchFolder } from "../harness/fixtures.js";

function listOf(bytes: Buffer, folder = scratchFolder()): ListEntry[] {
  writeFileSync(join(folder, "jobs"), bytes);
  return readJobList(join(folder, "jobs"));
}

const LINES = ["# a comment", "echo 'é  b' # kept", "", "  \t# another", " sort a | uniq \\\\ "];
const ENTRIES = [
  { line: 2, command: "echo 'é  b' # kept" },
  { line: 5, command: "sort a | uniq \\\\" },
];

test.for([
  ["LF", Buffer.from(`${LINES.join("\n")}\n`)],
  ["no last newline", Buffer.from(LINES.join("\n"))],
  ["CRLF and a BOM", Buffer.from(`\uFEFF${LINES.join("\r\n")}\r\n`)],
  ["CR", Buffer.from(LINES.join("\r"))],
  ["CR CR LF", Buffer.from(LINES.join("\r\r\n"))],
  ["UTF-16", Buffer.from(`\uFEFF${LINES.join("\r\n")}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\uFEFF${LINES.join("\n")}`, "utf16le").swap16()],
] as const)("a list with %s gives the same commands and line numbers", ([, bytes]) => {
  expect(listOf(bytes)).toEqual(
    ENTRIES.map((entry) => ({ ...entry, script: entry.command, inputs: [], outputs: [], size: {} })),
  );
});

test.for([
  ["Latin-1", "cat caf\xe9", "expected text in UTF-8"],
  ["a NUL", "a\0b", "expected text in UTF-8"],
  ["a colour code first", "\x1b[32m# a comment\x1b[0m", "it begins with a terminal's colour code"],
  ["a continued line", "sort \\\n  file", "it ends in a backslash"],
  ["a no-break space", "sort\xc2\xa0a", "it has a no-break or other special space"],
  ["an unknown check", "blat {check in there a.fa}", "expected {check in|out exists|exists+|line|line+ FILE}, but"],
  ["a check of two files", "blat {check in exists a b}", "expected {check in|out"],
  ["a check that is not closed", "blat {check in exists a.fa", "expected a closing brace"],
  ["a variable in a check", "blat {check out exists $OUT}", "expected the plain name of a file"],
  ["an unknown use", "blat {use disk 3g}", "expected {use cpu N}, or"],
  ["a size with no unit", "blat {use ram 3}", "expected a size of at least 16M"],
  ["only a clause", "{use cpu 2}", "it has no command"],
  ["over 100 KiB", "x".repeat(102_401), "the command is over 100 KiB"],
] as const)("a command with %s is refused by its line", ([, text, reason]) => {
  expect(() => listOf(Buffer.from(`true\n${text}`, "latin1"))).toThrow(`jobs: line 2: ${reason}`);
});

test.for([
  [
    "a {check in line+ x.fa} >{check out exists x.psl}",
    {
      script: "a x.fa >x.psl",
      inputs: [{ test: "line+", file: "x.fa" }],
      outputs: [{ test: "exists", file: "x.psl" }],
    },
  ],
  ["a {check\tout  exists+\tx }", { script: "a x", outputs: [{ test: "exists+", file: "x" }] }],
  ["a {use cpu 2} b {use  ram\t3g}", { script: "a  b", size: { cpus: 2, memoryBytes: 3 * 2 ** 30 } }],
  ["a {use cpu 0.25} {use ram 20000000}", { script: "a", size: { cpus: 1, memoryBytes: 20_000_000 } }],
  ["a {check,use}.txt | awk '{used++} { use = 1 }'", { script: "a {check,use}.txt | awk '{used++} { use = 1 }'" }],
] as const)("para's clauses are taken out of %s", ([command, expected]) => {
  expect(listOf(Buffer.from(command))).toEqual([{ line: 1, command, inputs: [], outputs: [], size: {}, ...expected }]);
});

test("a no-break space in quotes is kept", () => {
  expect(listOf(Buffer.from("cat 'a\u00a0b'"))).toMatchObject([{ script: "cat 'a\u00a0b'" }]);
});

test.for(["", "\n# only a comment\n"])("a list of %j is refused for having no jobs", (text) => {
  expect(() => listOf(Buffer.from(text))).toThrow("jobs has no jobs");
});

test("a list that is missing, a folder or endless is refused", () => {
  expect(() => readJobList("/no/such/list")).toThrow("cannot read /no/such/list: no such file");
  expect(() => readJobList("/")).toThrow(expect.objectContaining({ code: "INPUT_UNREADABLE" }));
  expect(() => readJobList("/dev/zero")).toThrow("/dev/zero is over 256 MiB");
});

test("any bytes give commands that a shell can be handed, or an error that names the line", () => {
  const folder = scratchFolder();
  const piece = fc.oneof(
    fc.uint8Array({ maxLength: 2 }),
    fc.constantFrom("\n", "\r", "#", " ", "\\", "\uFEFF", "true").map((text) => Buffer.from(text)),
  );
  const outcomeOf = (bytes: Buffer): string[] | string => {
    try {
      return listOf(bytes, folder).map(({ command }) => command);
    } catch (error) {
      if (error instanceof JobgaugeError) return error.message.replace(`${folder}/`, "");
      throw error;
    }
  };
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const outcome = outcomeOf(Buffer.concat(pieces));
      const shape = typeof outcome === "string" ? /^jobs(?:: line \d+: | has no jobs)/ : /^[^\s#\0][^\r\n\0]*$/;
      for (const text of [outcome].flat()) expect(text).toMatch(shape);
    }),
    { seed: 20_260_131, numRuns: 1000 },
  );
});
