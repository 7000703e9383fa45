// Files that a job reads through, once or again and again. They are found through /proc, so that the guest would add nothing.
import { join } from "node:path";
import { expect, test } from "vitest";
import { workload } from "../../../harness/build-workload.js";
import { dataFile, dataFolder, FILE_MIB } from "../../../harness/cache.js";
import { expectNeeded, MiB, phaseOf, requestMiB } from "../../../harness/figures.js";
import { needsCgroups, scratchFolder } from "../../../harness/fixtures.js";
import { summarize } from "../../../harness/process.js";

test("a job that streams a warm file gets the room for read-ahead that it will want on a cold node", async () => {
  expect(requestMiB(await summarize(["cksum", await dataFile("warm", 200)]))).toBeGreaterThanOrEqual(64);
});

test("a warm file that is opened anew for each pass is a working file", async () => {
  const pass = `${workload} pread:1:"$0" spin:200 3<"$0"; cat "$1" >/dev/null; ${workload} spin:200 3<"$1"`;
  const files = [await dataFile("warm"), await dataFile("warm", 16)];
  const summary = await summarize(["sh", "-c", `for _ in 1 2 3 4 5 6 7; do ${pass}; done`, ...files]);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
});

test("an index that each command of a loop loads in a moment is a working file", async () => {
  const script = `for i in $(seq 12); do ${workload} pread:1:"$0" rest:600; done`;
  const summary = await summarize(["sh", "-c", script, await dataFile("warm")]);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(1.6 * FILE_MIB);
});

test("a file of which each command reads another part is not", async () => {
  const script =
    'for i in $(seq 0 11); do dd if="$0" bs=64k skip=$((160 * i)) count=160 status=none | gzip -1 | wc; done';
  const { memory } = await summarize(["sh", "-c", `${script} >/dev/null`, await dataFile("warm")]);
  expect(memory.peakWorkingFileBytes).toBeLessThan(0.5 * FILE_MIB * MiB);
});

test.for([
  ["small", 200, ["--scope", "tree"]],
  ["large", 6, []],
] as const)("%s warm files that are each read in turn, again and again, all count", async ([, count, options]) => {
  const summary = await summarize([workload, `turns:12:${await dataFolder(count)}`], ...options);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(2.5 * FILE_MIB);
});

test.for([
  ["each of many files", () => dataFolder(200), 'for i in $(seq 12); do for f in "$0"/*; do md5sum $f; done; done'],
  ["one file", () => dataFile("warm"), 'for i in $(seq 100); do cksum "$0"; done'],
] as const)("%s counts once if a short process reads it again and again", async ([, make, loop]) => {
  const summary = await summarize(["sh", "-c", `${loop} >/dev/null`, await make()]);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(2 * FILE_MIB);
});

test.for([
  ["many files", () => dataFolder(200), 'for i in $(seq 20); do cat "$0"/* | base64; done'],
  ["one file", () => dataFile("warm"), 'for i in $(seq 20); do base64 "$0"; done'],
] as const)("rereading %s is not hidden by writes that nothing reads back", async ([, make, loop]) => {
  const summary = await summarize(["sh", "-c", `${loop} >/dev/null`, await make()]);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(2 * FILE_MIB);
});

test("a file in a tmpfs of any name is needed, and makes no working file of itself or its source", async (context) => {
  needsCgroups(context);
  const passes = 'for i in $(seq 5); do md5sum "$1/copy"; done';
  // Only a slow copy is found with the source open, so that is opened again for a moment.
  const script = `mount -t tmpfs none "$1" && cp "$0" "$1/copy" && ${passes} && sleep 0.05 <"$0" && ${passes}`;
  const summary = await summarize([
    "unshare",
    "--mount",
    "sh",
    "-c",
    `{ ${script}; } >/dev/null`,
    await dataFile("warm"),
    scratchFolder(),
  ]);
  expectNeeded(summary, FILE_MIB);
  expect(summary.memory.peakWorkingFileBytes).toBeLessThan(20 * MiB);
});

test("a file that is read twice is not a working file, though its readers are waited for late", async () => {
  const program = `import os, subprocess, sys, time
for turn in range(2):
    child = subprocess.Popen(["sh", "-c", 'md5sum "$0"; sleep 0.2', sys.argv[1]], stdout=subprocess.DEVNULL)
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    time.sleep(0.2)
    child.wait()
    time.sleep(0.2)`;
  const summary = await summarize(["python3", "-c", program, await dataFile("warm")]);
  expect(requestMiB(summary)).toBeLessThan(0.75 * FILE_MIB);
});

test("a file that goes twice through a long pipeline is not a working file", async () => {
  const script = 'for i in 1 2; do base64 "$0" | cat | cat | md5sum; done >/dev/null';
  expect(requestMiB(await summarize(["sh", "-c", script, await dataFile("warm")]))).toBeLessThan(0.75 * FILE_MIB);
});

test("in a tree, files that the job has just written count if it reads them again and again", async () => {
  const script = 'cp -r "$1" "$2" && exec "$0" "turns:12:$2"';
  const command = ["sh", "-c", script, workload, await dataFolder(200), join(scratchFolder(), "copy")];
  const summary = await summarize(command, "--scope", "tree");
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(3 * FILE_MIB);
});

test("files that are read in turn count in the phase that reads them, and in no other", async () => {
  const script = 'jobgauge-mark before; jobgauge-mark train; "$@"; jobgauge-mark cool; sleep 0.1; jobgauge-mark after';
  const summary = await summarize(["sh", "-c", script, "sh", workload, `turns:12:${await dataFolder(200)}`]);
  const working = (name: string) => phaseOf(summary, name).memory.peakWorkingFileBytes;
  expect(working("train")).toBeGreaterThan(0.8 * FILE_MIB * MiB);
  expect(working("train")).toBeLessThanOrEqual(summary.memory.peakWorkingFileBytes ?? 0);
  for (const name of ["before", "after"]) expect(working(name)).toBeLessThan(20 * MiB);
});

test("large files that are read in turn twice do not", async () => {
  expect(requestMiB(await summarize([workload, `turns:2:${await dataFolder(6)}`]))).toBeLessThan(0.75 * FILE_MIB);
});

test("a warm file that is read twice is not a working file", async () => {
  const file = await dataFile("warm");
  const summary = await summarize(["sha256sum", file, file]);
  expect(summary.memory.peakWorkingFileBytes).toBeLessThan(15 * MiB);
  expect(requestMiB(summary)).toBeLessThanOrEqual(72);
});
