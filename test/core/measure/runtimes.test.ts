// A runtime that is a library of some other program. Each stand-in is a file of that name, which the workload maps.
import { mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import { dataFile } from "../../harness/cache.js";
import { expectNeeded, MiB, requestMiB } from "../../harness/figures.js";
import { summarize } from "../../harness/process.js";

async function libraryNamed(name: string): Promise<string> {
  const file = await dataFile("warm", 2);
  const library = join(dirname(file), name);
  mkdirSync(dirname(library), { recursive: true });
  renameSync(file, library);
  return library;
}

test.for([
  ["_duckdb.cpython-312-x86_64-linux-gnu.so", 0.763, /^DuckDB can use .* With SET memory_limit = '\d+MiB'/],
  ["libcoreclr.so", 0.75, /^\.NET/],
  ["duckdb/libz.so", 1, /^$/],
  // A fork of a program that has started a JVM has its libraries, and none of its threads.
  ["libjava.so", 1, /^$/],
] as const)("a program that loads %s late gets room for that share", async ([name, share, reason]) => {
  const library = await libraryNamed(name);
  const steps = ["take:290", "mark:full", `load:${library}`, "read", "take:10", "mark:held", "mark:end"];
  const summary = await summarize([workload, ...steps], "--scope", "tree");
  expectNeeded(summary, 300);
  expect((requestMiB(summary) * share) / 300).toBeGreaterThanOrEqual(1.2);
  expect((requestMiB(summary) * share) / 300).toBeLessThan(1.35);
  expect(summary.request.reasons.join()).toMatch(reason);
});

test.for([100, 2])(
  ".NET that uses %i MiB gets room for all it has committed, and none for its threads' stacks",
  async (used) => {
    const untouched = ["take:100", "drop", "take:100", "drop", "take:100", "drop"];
    const library = await libraryNamed("libcoreclr.so");
    const steps = ["threads:200", ...untouched, `load:${library}`, `take:${used}`, "mark:held", "mark:end"];
    const summary = await summarize(["prlimit", `--stack=${8 * MiB}:`, workload, ...steps], "--scope", "tree");
    expect(summary.memory.peakNeededBytes).toBeLessThan(120 * MiB);
    expect((requestMiB(summary) * 0.75) / (300 + used)).toBeGreaterThanOrEqual(1.2);
    expect((requestMiB(summary) * 0.75) / (300 + used)).toBeLessThan(1.35);
  },
);
