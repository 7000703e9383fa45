import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MiB } from "../../harness/figures.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { execute, jobgauge } from "../../harness/process.js";
import { HOSTILE_NAMES, recordingOf } from "../../harness/recordings.js";
import { type Step, summaryOf } from "../../harness/summaries.js";

/** Runs jobgauge in a folder that holds these files. */
function among(files: Record<string, Buffer | string>) {
  const cwd = scratchFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return Object.assign((...words: string[]) => execute([jobgauge, ...words], { cwd }), { cwd });
}

const twoPhases = (load: number, solve: number): Step[] => [
  { mebibytes: 1, mark: "mark load" },
  { mebibytes: load, mark: "mark solve" },
  { mebibytes: solve },
];
const recorded = (steps: Step[]): Buffer => recordingOf(steps).bytes;

describe("report", () => {
  test("CSV has a row for each phase and the total, with what is unknown left empty", async () => {
    const { stdout } = await among({ a: recorded(twoPhases(100, 50)) })("report", "a", "--format", "csv");
    expect(stdout.split("\n").slice(1)).toEqual([
      `a,node01,true,phase,1,load,1,1,0.375,0.125,${100 * MiB},${200 * MiB},true,,1,,,0,,,,,,,,,,,,,`,
      `a,node01,true,phase,2,solve,2,1,0.375,0.125,${50 * MiB},${100 * MiB},true,,1,,,0,,,,,,,,,,,,,`,
      `a,node01,true,total,,,0,3,1.125,0.375,${100 * MiB},${200 * MiB},true,,3,,,0,,,,,,,,,,,,,`,
      "",
    ]);
  });

  test("--series has a row for each bucket", async () => {
    const lines = (await among({ a: recorded(twoPhases(100, 50)) })("report", "a", "--series")).stdout.split("\n");
    expect(lines).toHaveLength(302);
    expect(lines[151]).toBe(`a,1.5,${100 * MiB},${100 * MiB},${200 * MiB},${200 * MiB},0.75`);
  });

  test("a trace has the counters, and phases that overlap on threads of their own", async () => {
    const steps = ["begin a", "begin b", "end a", "end b", undefined].map((mark, index) => ({
      mebibytes: index,
      mark,
    }));
    const later = recordingOf(steps, { startedAt: "2026-01-31T09:30:10.000Z" }).bytes;
    const { stdout } = await among({ a: recorded(steps), b: later })("report", "a", "b", "--format", "perfetto");
    const events: Record<string, unknown>[] = JSON.parse(stdout).traceEvents;
    expect(events.filter(({ ph }) => ph === "X")).toMatchObject([
      { pid: 1, name: "a", tid: 1, ts: 1e6, dur: 2e6 },
      { pid: 1, name: "b", tid: 2, ts: 2e6, dur: 2e6 },
      { pid: 2, name: "a", tid: 1, ts: 11e6, dur: 2e6 },
      { pid: 2, name: "b", tid: 2, ts: 12e6, dur: 2e6 },
    ]);
    expect(events.filter(({ name, pid }) => name === "needed" && pid === 1).map(({ args }) => args)).toEqual(
      [0, 1, 2, 3, 4].map((mebibytes) => ({ bytes: mebibytes * MiB })),
    );
    expect(events.find(({ name }) => name === "busy")).toMatchObject({ args: { CPUs: 0.5 } });
  });

  test("several parts get a row each and the imbalance, and no sum of peaks", async () => {
    const run = among({
      a: recorded(twoPhases(100, 50)),
      b: JSON.stringify(summaryOf(twoPhases(10, 300), { host: "node02" })),
    });
    const { stdout } = await run("report", "a", "b");
    expect(stdout).toMatch(/100 MiB +200 MiB +a \(node01\)\n.*300 MiB +600 MiB +b \(node02\)/);
    expect(stdout).toContain("needed   100 MiB to 300 MiB, imbalance 1.50x; most in b");
    expect(stdout).not.toContain("400 MiB");
    expect(JSON.parse((await run("report", "a", "b", "--json")).stdout)).toMatchObject({
      peakNeededBytes: { highest: 300 * MiB, mean: 200 * MiB, lowest: 100 * MiB, imbalance: 1.5, file: "b" },
      phases: [{ name: "load", peakNeededBytes: { highest: 100 * MiB, file: "a" } }, { name: "solve" }],
      parts: [{ file: "a", summary: summaryOf(twoPhases(100, 50)) }, { file: "b" }],
    });
  });

  test("hostile names stay text in every format", async () => {
    const steps = [...HOSTILE_NAMES.map((name) => ({ mebibytes: 1, mark: `mark ${name}` })), { mebibytes: 1 }];
    const subject = { command: HOSTILE_NAMES, host: "@SUM(A1)\u001b[2J" };
    const run = among({ "=a": recordingOf(steps, subject).bytes, "b\u001b[2J": recordingOf(steps, subject).bytes });
    for (const format of ["text", "json", "csv", "perfetto", "html"]) {
      for (const files of [["=a"], ["=a", "b\u001b[2J"]]) {
        const { stdout, code } = await run("report", ...files, "--format", format);
        expect(code).toBe(0);
        expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
      }
    }
    const csv = (await run("report", "=a", "--format", "csv")).stdout;
    expect(csv).toContain(",'=1+1,");
    expect(csv).toContain(',"\\x1b[31m""red"",\\x9b2J",');
    expect(csv).not.toMatch(/(^|,)"?[=@]/m);
    expect(JSON.parse((await run("report", "=a", "--json")).stdout)).toMatchObject({
      phases: HOSTILE_NAMES.map((name) => ({ name })),
    });
    expect((await run("compare", "=a", "b\u001b[2J")).stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  });

  test("a summary's bad phase is named, and one over the size limit is refused by its size", async () => {
    const summary = summaryOf(twoPhases(100, 50));
    const run = among({ bad: JSON.stringify({ ...summary, phases: [summary.phases[0], { id: 2 }] }) });
    expect(await run("report", "bad")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("phases.1.name is missing"),
    });
    const huge = join(scratchFolder(), "huge.json");
    writeFileSync(huge, "{");
    truncateSync(huge, 100_000 * MiB);
    expect(await run("report", huge)).toMatchObject({ code: 1, stderr: expect.stringContaining("is over 400 MiB") });
  });

  test("a summary reads the same with a BOM, CRLF, UTF-16 or fields from a later version", async () => {
    const summary = summaryOf(twoPhases(100, 50));
    const text = JSON.stringify(summary, null, 2);
    const run = among({
      plain: text,
      windows: `\ufeff\r\n${text.replaceAll("\n", "\r\n")}`,
      wide: Buffer.from(`\ufeff${text}`, "utf16le"),
      later: JSON.stringify({ ...summary, tapes: [1] }),
    });
    const expected = await run("report", "plain");
    expect(expected.stdout).toContain("100 MiB");
    for (const file of ["windows", "wide", "later"]) expect(await run("report", file)).toEqual(expected);
  });

  test.for([
    ["missing", "cannot read missing: no such file"],
    [".", "cannot read ."],
    ["empty", "empty is empty"],
    ["text", "text is not a jobgauge recording"],
    ["torn", "torn is not a jobgauge summary"],
    ["fenced", "fenced is not a jobgauge summary: Unexpected token '`'"],
    ["comma", "in JSON at line 3"],
    ["wrong", "wallSeconds: Invalid type"],
    ["newer", "schema 2"],
  ] as const)("%s gets a clear error, and the output is left alone", async ([file, message]) => {
    const summary = summaryOf([{ mebibytes: 1 }]);
    const run = among({
      empty: "",
      text: "MaxRSS=0\n",
      torn: JSON.stringify(summary).slice(0, 200),
      fenced: `\`\`\`json\n${JSON.stringify(summary)}`,
      comma: '{\n"schema": 1,\n}\n',
      wrong: JSON.stringify({ ...summary, wallSeconds: "1" }),
      newer: JSON.stringify({ ...summary, schema: 2 }),
      out: "precious",
    });
    expect(await run("report", file, "-o", "out")).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    expect(readFileSync(join(run.cwd, "out"), "utf8")).toBe("precious");
  });

  test("--series refuses a summary, alone or among recordings, and the output is left alone", async () => {
    const steps = twoPhases(1, 2);
    const run = among({ "a.jgr": recorded(steps), "b.json": JSON.stringify(summaryOf(steps)), out: "precious" });
    const refusal = {
      code: 1,
      stdout: "",
      stderr: expect.stringContaining("b.json is a summary, which has no series"),
    };
    expect(await run("report", "b.json", "--series")).toMatchObject(refusal);
    expect(await run("report", "a.jgr", "b.json", "--series", "-o", "out")).toMatchObject(refusal);
    expect(readFileSync(join(run.cwd, "out"), "utf8")).toBe("precious");
  });

  test("the output's name gives the format, and is never one of the inputs", async () => {
    const run = among({ a: recorded(twoPhases(1, 2)) });
    await run("report", "a", "--output", "a.html");
    expect(readFileSync(join(run.cwd, "a.html"), "utf8")).toMatch(/^<!doctype html>/);
    expect(await run("report", "a", "--output", "./a")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("replace"),
    });
    expect((await run("report", "a", "./a")).code).toBe(2);
  });
});

describe("compare", () => {
  const compared = (before: Step[], after: Step[] | Buffer, ...options: string[]) =>
    among({ a: recorded(before), b: Array.isArray(after) ? recorded(after) : after })("compare", "a", "b", ...options);

  test("a phase that grew fails the check even though the whole did not", async () => {
    const result = await compared(twoPhases(500, 100), twoPhases(500, 115), "--fail-above", "10%");
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('in phase "solve".') });
    expect(result.stdout).toMatch(/100 MiB +115 MiB +\+15% .* solve {2}\(too much more\)/);
  });

  test.for([
    [[100, 115], [], 0],
    [[100, 110], ["--fail-above", "10%"], 0],
    [[100, 50], ["--fail-above", "0%"], 0],
    [[1, 3], ["--fail-above", "10%"], 0],
    [[100, 130], ["--fail-above", "32M"], 0],
    [[100, 133], ["--fail-above", "32M"], 1],
    [[100, 100], ["--fail-above", "10"], 2],
  ] as const)("%j MiB with %j exits %i", async ([[before, after], options, code]) => {
    expect((await compared(twoPhases(1, before), twoPhases(1, after), ...options)).code).toBe(code);
  });

  test("a second run that was killed or cut off fails, since its peak proves nothing", async () => {
    const killed = await compared([{ mebibytes: 100 }], [{ mebibytes: 50, kills: 1 }], "--fail-above", "10%");
    expect(killed).toMatchObject({ code: 1, stderr: expect.stringContaining("OOM kill") });
    const cut = await compared(
      [{ mebibytes: 100 }],
      recorded([{ mebibytes: 50 }]).subarray(0, -1),
      "--fail-above",
      "10%",
    );
    expect(cut).toMatchObject({ code: 1, stderr: expect.stringContaining("incomplete") });
  });

  test("phases are matched by name, and repeats are taken together", async () => {
    const after = [
      { mebibytes: 1, mark: "mark solve" },
      { mebibytes: 30, mark: "mark solve" },
      { mebibytes: 20, mark: "mark new" },
      { mebibytes: 9 },
    ];
    const { stdout } = await compared(twoPhases(40, 25), after, "--json");
    expect(
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      {
        phase: "solve",
        before: { peakNeededBytes: 25 * MiB },
        after: { count: 2, peakNeededBytes: 30 * MiB, wallSeconds: 2 },
      },
      { phase: "new", before: null },
      { phase: "load", after: null },
      { phase: null, before: { peakNeededBytes: 40 * MiB }, regressed: false },
    ]);
  });
});
