import { appendFileSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { assert, describe, expect, test } from "vitest";
import { GiB } from "../../src/base/units.js";
import { LineFollower } from "../../src/parasol/folder/line-follower.js";
import { parseClaim, parseWrapperResult } from "../../src/parasol/folder/wrapper-records.js";
import { checkFit, parseCapacity } from "../../src/parasol/hub/capacity.js";
import { parseJobs, parseSickHosts, parseStatus } from "../../src/parasol/hub/listings.js";
import { parseResultLine } from "../../src/parasol/hub/results.js";
import { resultOf } from "../../src/parasol/job.js";
import { scratchFolder } from "../harness/fixtures.js";

const FUZZ = { seed: 20_260_131, numRuns: 1000 };

function capture(name: string): string {
  return readFileSync(join(import.meta.dirname, "../fixtures/parasol", `${name}.out`), "utf8");
}

function resultsIn(name: string) {
  return capture(name).trimEnd().split("\n").map(parseResultLine);
}

/** Generates the text with up to four parts replaced by anything. */
function damaged(text: string): fc.Arbitrary<string> {
  const inserted = fc.oneof(fc.string({ unit: "binary" }), fc.stringMatching(/^[0-9 '=\n-]{0,25}$/));
  return fc
    .array(fc.tuple(fc.nat(text.length), fc.nat(12), inserted), { minLength: 1, maxLength: 4 })
    .map((edits) => edits.reduce((now, [at, count, added]) => now.slice(0, at) + added + now.slice(at + count), text));
}

function expectCounts(values: unknown[]): void {
  expect(values.filter((value) => typeof value === "number" && !(value >= 0 && value < Infinity))).toEqual([]);
}

describe("the hub's results", () => {
  test("every outcome of a real hub is read", () => {
    const lines = resultsIn("results-outcomes");
    expect(lines.map((line) => line?.status)).toEqual([0, 768, 0, 9, 15, 0, 11, 0, 0, 256, 0, 256, 0, 256, 0]);
    expect(lines[2]).toEqual({
      status: 0,
      host: "localhost",
      hubId: 17,
      startMs: 1_798_175_697_000,
      endMs: 1_798_175_699_000,
      errorFile: "/data/run/tmp/para17.err",
      command: "/data/run/burn.sh",
    });
    expect(resultsIn("results-after-restart")[1]).toMatchObject({ hubId: 5, errorFile: null });
  });

  test("quotes in a command are kept, and neither half of one with a newline is a result", () => {
    const lines = resultsIn("results-odd-commands");
    expect(lines[2]?.command).toBe("sh -c 'echo one two'");
    expect(lines.map((line) => line?.hubId ?? null)).toEqual([30, 31, 32, 33, 34, 35, 36, null, null]);
  });

  test("any command of one line comes back as it was", () => {
    const commands = fc.string({ unit: "binary" }).filter((text) => !text.includes("\n"));
    fc.assert(
      fc.property(fc.nat(0xffff), fc.nat(), commands, (status, hubId, command) => {
        const line = `${status} n1 ${hubId} sh 0 0 1 2 3 nobody /tmp/e '${command}'`;
        expect(parseResultLine(line)).toMatchObject({ status, hubId, command });
      }),
      FUZZ,
    );
  });

  test("a damaged line gives nothing, or figures that can be used", () => {
    fc.assert(
      fc.property(damaged(capture("results-outcomes").split("\n")[1] ?? ""), (text) => {
        const line = parseResultLine(text);
        expectCounts(Object.values(line ?? {}));
        expect(new Date(line?.endMs ?? 0).getTime()).not.toBeNaN();
      }),
      FUZZ,
    );
  });
});

describe("the wrapper's records", () => {
  const RESULT = "host=n1 startMs=1000 endMs=3500 status=768 stopped=0 userUs=820000 systemUs=0 residentKiB=2 new=1\n";

  test("a result is read once it is whole, and not before", () => {
    expect(parseWrapperResult(RESULT)).toMatchObject({
      stopped: false,
      ending: { status: 768, host: "n1", userSeconds: 0.82, residentBytes: 2048, addressSpaceBytes: null },
    });
    for (let size = 0; size < RESULT.length; size++) expect(parseWrapperResult(RESULT.slice(0, size))).toBeNull();
    expect(parseClaim("")).toEqual({ host: null, hubId: null, startMs: null, heartbeatMs: null });
  });

  test("a line over 4 KiB, or a status that no process can have, is no result", () => {
    expect(parseWrapperResult(`${"status=0".padEnd(4095)}\n`)).not.toBeNull();
    expect(parseWrapperResult(`${"status=0".padEnd(4096)}\n`)).toBeNull();
    expect(parseWrapperResult("status=65536\n")).toBeNull();
  });

  test("a damaged record gives nothing, or a result that can be reported", () => {
    const request = { command: "true", cpus: 1, memoryBytes: GiB, env: {}, cwd: "/", log: null };
    fc.assert(
      fc.property(damaged(RESULT), (text) => {
        expectCounts(Object.values(parseClaim(text)));
        const ending = parseWrapperResult(text)?.ending ?? null;
        const job = { number: 1, id: "a", request, attempt: 1, losses: 0, state: "ended", ending } as const;
        const { exit, wallSeconds, cpu, memory } = resultOf(job, "log");
        expectCounts([exit.code, wallSeconds, ...Object.values(cpu), ...Object.values(memory)]);
        expect([exit.code, exit.signal].filter((part) => part !== null)).toHaveLength(ending ? 1 : 0);
      }),
      FUZZ,
    );
  });
});

describe("following a file", () => {
  test("however the writes are cut, each whole line comes once, and one that is too long comes empty", () => {
    const path = join(scratchFolder(), "results");
    const lines = fc.array(fc.string({ unit: "grapheme", maxLength: 12 }), { maxLength: 8 });
    fc.assert(
      fc.property(lines, fc.array(fc.nat(40), { maxLength: 8 }), (written, sizes) => {
        let rest = Buffer.from(`${written.map((line) => `${line}\n`).join("")}half`);
        const follower = new LineFollower(path, 20);
        const seen: string[] = [];
        writeFileSync(path, "");
        for (const size of [...sizes, rest.length]) {
          appendFileSync(path, rest.subarray(0, size));
          rest = rest.subarray(size);
          follower.read((line) => seen.push(line));
        }
        expect(seen).toEqual(written.map((line) => (Buffer.byteLength(line) > 20 ? "" : line)));
      }),
      { ...FUZZ, numRuns: 200 },
    );
  });

  test("a file may come late, and be cut or replaced", () => {
    const path = join(scratchFolder(), "results");
    const follower = new LineFollower(path, 20);
    const seen: string[] = [];
    const read = (): void => follower.read((line) => seen.push(line));
    read();
    writeFileSync(path, "first\nhal");
    read();
    writeFileSync(path, "cut\n");
    read();
    writeFileSync(`${path}.new`, "replaced\n");
    renameSync(`${path}.new`, path);
    read();
    expect(seen).toEqual(["first", "cut", "replaced"]);
  });
});

describe("listings", () => {
  test("a real hub's are read", () => {
    // With -extended, the hub adds a space and the results file to each line.
    const batch = "/data/run/b.results";
    expect(parseJobs(capture("list-jobs").replaceAll("\n", ` ${batch}\n`)).slice(3)).toEqual([
      { hubId: 11, host: "localhost", command: "sleep 24", batch },
      { hubId: 12, host: null, command: "sleep 25", batch },
      { hubId: 13, host: null, command: "sleep 26", batch },
      { hubId: 14, host: null, command: "/bin/sleep 1", batch },
    ]);
    expect(parseStatus(capture("status-busy"))).toEqual({ jobs: 7, unusableNodes: 0, upSeconds: 13 });
    expect(parseSickHosts("localhost\nStrength of evidence: 1 users\n")).toEqual(["localhost"]);
    expect(parseCapacity(capture("plan-idle"))).toMatchObject({
      defaultBytes: 2 * GiB,
      machines: [{ host: "localhost", cpus: 4, memoryBytes: 8 * GiB }],
    });
  });

  test("a request must fit on one machine", () => {
    const twoKinds = capture("plan-idle").replace("Cpu=4", "Cpu=8").replace("-----", "mach: b c=8 cpu units; r=1 ram");
    const capacity = parseCapacity(twoKinds);
    assert(capacity);
    expect(() => checkFit(capacity, { cpus: 8, memoryBytes: 2 * GiB })).not.toThrow();
    expect(() => checkFit(capacity, { cpus: 8, memoryBytes: 8 * GiB })).toThrow("the most with 8 CPUs is 2.00 GiB");
  });

  test("damaged ones give nothing, or figures that can be used", () => {
    const texts = ["list-jobs", "status-busy", "plan-idle"].map((name) => damaged(capture(name)));
    fc.assert(
      fc.property(fc.oneof(...texts), (text) => {
        const capacity = parseCapacity(text);
        const parts = [
          ...parseJobs(text),
          parseStatus(text),
          capacity,
          capacity?.largest,
          ...(capacity?.machines ?? []),
        ];
        expectCounts(parts.flatMap((part) => Object.values(part ?? {})));
      }),
      FUZZ,
    );
  });
});
