import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { type RurEvent, type RurRecord, readRur } from "../../src/api/cray.js";
import { type Literal, parseLiteral } from "../../src/cray/rur/literal.js";
import { root } from "../harness/build-workload.js";

const SEED = 20_240_305;
const SAMPLES = {
  "spool-list.rur": [216_000, "taskstats energy timestamp energy"],
  "spool-dict.rur": [144_000, "taskstats energy memory memory timestamp"],
  "file-list.txt": [216_000, "taskstats energy timestamp energy"],
  "llm-dict.txt": [144_000, "taskstats energy memory memory timestamp"],
  "header-variants.txt": [1100, "taskstats energy energy gpustats taskstats"],
} as const;

const pathOf = (name: string): string => join(root, "test/fixtures/cray/rur", name);
const sample = (name: string): string => readFileSync(pathOf(name), "utf8");

interface Read {
  joules: number | null | undefined;
  records: RurRecord[];
  problems: string[];
}

async function gather(source: AsyncIterable<RurEvent>): Promise<Read> {
  const read: Read = { joules: undefined, records: [], problems: [] };
  for await (const event of source) {
    if (event.type === "record") read.records.push(event.record);
    else if (event.type === "problem") read.problems.push(`${event.line}: ${event.message}`);
    else read.joules = event.joules;
  }
  return read;
}

function read(content: string | Uint8Array, chunkBytes = 65_536): Promise<Read> {
  const bytes = Buffer.from(content);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, index) =>
    bytes.subarray(index * chunkBytes, (index + 1) * chunkBytes),
  );
  return gather(readRur(Readable.from(chunks)));
}

test.for(Object.entries(SAMPLES))(
  "%s is read, also with a BOM, CRLF and blank lines",
  async ([name, [joules, plugins]]) => {
    const plain = await gather(readRur(pathOf(name)));
    expect(plain).toMatchObject({ joules, problems: [] });
    expect(plain.records.map(({ plugin }) => plugin).join(" ")).toBe(plugins);
    expect(await read(`\ufeff${sample(name).replaceAll("\n", "\r\n \r\n")}`, 2)).toEqual({
      ...plain,
      records: plain.records.map((record) => ({ ...record, line: 2 * record.line - 1 })),
    });
  },
);

test("a carriage return alone ends a line", async () => {
  expect(await read(sample("file-list.txt").replaceAll("\n", "\r"), 7)).toEqual(await read(sample("file-list.txt")));
});

test("a record has its header and its plugin's keys, known or not", async () => {
  const { records } = await read(`${sample("llm-dict.txt")}gpustats : 7 : ['maxmem', 4096]\nnotes : 7 : [just text\n`);
  expect(records).toMatchObject([
    { apid: 5002, jobId: "42.sdb", uid: 1500, command: "/data/run/solver", data: { utime: 91_000_000 } },
    { data: { energy_used: 144_000, accel_energy_used: 30_000 } },
    { data: { meminfo: { Slab: 98_000 } } },
    { line: 4 },
    { data: { APP_START: "2024-03-05T10:00:00CST", APP_STOP: "2024-03-05T10:05:00CST" } },
    { plugin: "gpustats", jobId: null, data: { maxmem: 4096 } },
    { plugin: "notes", data: "[just text" },
  ]);
});

test("what Python 2 prints is read", () => {
  expect(sample("python2-literals.txt").trim().split("\n").map(parseLiteral)).toEqual([
    ["energy_used", 72_000],
    ["energy_used", 2 ** 63],
    ["energy_used", 72_000],
    ["energy_used", 72_000],
    { one: [1], capped: true, energy_used: null },
    [1e22, 1e-7, Infinity, "it's", "café", "café"],
  ]);
});

test("long numbers, escaped quotes and a key named __proto__ are read as they are", () => {
  expect(parseLiteral("[999999999999999, 90071992547409919, 12.5, 3 , 'a\\'b', 'c\\\\', 'é']")).toEqual([
    1e15 - 1,
    90_071_992_547_409_920,
    12.5,
    3,
    "a'b",
    "c\\",
    "é",
  ]);
  expect(JSON.stringify(parseLiteral("{'a': 1, '__proto__': {'b': 2}}"))).toBe('{"a":1,"__proto__":{"b":2}}');
});

test.for([
  ["energy : 2 : ['energy_used', 14", /cut off/],
  ["energy : 2 : ['energy_used']", /keys and values/],
  ["energy : 2 : ['energy_used', -5]", /found -5/],
  ["energy : 2 : ['energy_used', '5']", /found "5"/],
  ["energy : 2 : ['energy_used', nan]", /found NaN/],
  ["energy : 2 : ['energy_used', 1,440]", /keys and values/],
  ["energy : 2 : ['nodes', 2]", /no energy_used/],
  ["energy : 2 : ['traceback', 'File x', 'value', 'no counter']", /plugin failed: "no counter"/],
  ["energy : 2 : __import__('os').getpid()", /expected a value/],
  ["timestamp : 2 : yesterday", /APP_START/],
  ["hello", /expected a RUR record/],
] as const)("%s is reported by its line, and gives no energy", async ([line, message]) => {
  const { joules, problems } = await read(
    `\nenergy : 1 : ['energy_used', 7]\n${line}\nenergy : 3 : ['energy_used', 20]`,
  );
  expect({ joules, problems }).toEqual({ joules: 27, problems: [expect.stringMatching(/^3: /)] });
  expect(problems[0]).toMatch(message);
  expect((await read(line)).joules).toBeNull();
});

test("no energy is null, 0 J is 0, and an apid counts once", async () => {
  expect((await read("")).joules).toBeNull();
  expect((await read("energy : 1 : ['energy_used', 0]")).joules).toBe(0);
  expect((await read(sample("spool-list.rur").repeat(2))).joules).toBe(216_000);
});

test("a command's name cannot stand in for the plugin", async () => {
  const command = "./a plugin: energy ['energy_used', 1]";
  const line = `uid: 1, apid: 2, jobid: 0, cmdname: ${command}, plugin: energy ['energy_used', 500]`;
  expect(await read(line)).toMatchObject({ joules: 500, records: [{ command, jobId: null }] });
});

test.for(["'", '"'])("values nest 32 deep and no more, with %s", async (quote) => {
  const nested = (depth: number): string =>
    `energy : 1 : {"energy_used": 5, ${quote}x${quote}: ${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;
  expect((await read(nested(32))).joules).toBe(5);
  for (const depth of [33, 100_000])
    expect((await read(nested(depth))).problems).toEqual(["1: it is nested more than 32 deep"]);
});

test("a line has up to 1,048,576 characters, and a longer one spoils only itself", async () => {
  const line = (apid: number, length: number): string => `energy : ${apid} : ['energy_used', ${apid}]`.padEnd(length);
  expect(
    await read([line(1, 2 ** 20), line(20, 2 ** 20 + 1), line(300, 3 * 2 ** 20), line(4000, 0)].join("\n")),
  ).toMatchObject({
    joules: 4001,
    problems: [2, 3].map((at) => `${at}: it is longer than 1048576 characters`),
  });
});

function python(value: Literal): string {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return Number.isSafeInteger(value) ? `${value}L` : `${value}`;
  if (typeof value === "string") {
    return `u'${value.replace(/[^ -~]|['\\]/gu, (it) => `\\U${it.codePointAt(0)?.toString(16).padStart(8, "0")}`)}'`;
  }
  if (Array.isArray(value)) return `[${value.map(python).join(", ")}]`;
  return `{${Object.entries(value)
    .map(([key, item]) => `${python(key)}: ${python(item)}`)
    .join(", ")}}`;
}

test("any value reads back from Python's spelling and from JSON's", () => {
  const property = fc.property(fc.json({ maxDepth: 4, stringUnit: "grapheme" }), (json) => {
    for (const text of [json, python(JSON.parse(json))]) expect(JSON.stringify(parseLiteral(text))).toBe(json);
  });
  fc.assert(property, { seed: SEED, numRuns: 500 });
});

test("whatever is done to a line, it gives a record or a problem, and the other lines count", async () => {
  const lines = Object.keys(SAMPLES).flatMap((name) => sample(name).trim().split("\n"));
  const noise = fc.oneof(
    fc.uint8Array({ maxLength: 8 }),
    fc.string({ unit: fc.constantFrom(...Array.from("[]{}()'\"\\,: 9Le")) }),
  );
  const injuries = fc.array(fc.tuple(fc.nat(400), fc.nat(20), noise), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(
    fc.constantFrom(...lines),
    injuries,
    fc.integer({ min: 20, max: 500 }),
    async (line, all, size) => {
      const injured = all.reduce(
        (bytes, [at, removed, inserted]) =>
          Buffer.concat([bytes.subarray(0, at), Buffer.from(inserted), bytes.subarray(at + removed)]),
        Buffer.from(line),
      );
      const { joules, records, problems } = await read(
        Buffer.concat([injured, Buffer.from("\nenergy : 777777 : ['energy_used', 7]")]),
        size,
      );
      expect(records.at(-1)).toMatchObject({ apid: 777_777, data: { energy_used: 7 } });
      expect(joules).toBeGreaterThanOrEqual(7);
      expect(joules).toBeLessThan(Infinity);
      expect(records.length + problems.length).toBeGreaterThan(injured.toString().trim() === "" ? 0 : 1);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 1500 });
});

test("a file that is cut off anywhere counts only its whole records", async () => {
  const text = "energy : 1 : ['energy_used', 72000]\nenergy : 2 : {\"energy_used\": 144000}";
  const totals = new Set<unknown>();
  for (let length = 0; length <= text.length; length++) totals.add((await read(text.slice(0, length))).joules);
  expect([...totals]).toEqual([null, 72_000, 216_000]);
});
