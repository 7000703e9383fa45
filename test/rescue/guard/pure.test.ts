import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { guardJournal, survivorsIn } from "../../../src/rescue/guard/records.js";
import { DEFAULT_GUARD_SETTINGS, termsFor } from "../../../src/rescue/guard/settings.js";
import { root } from "../../harness/build-workload.js";
import { MiB } from "../../harness/figures.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { execute, jobgauge } from "../../harness/process.js";

test.for([
  [512, 1, 66],
  [128, 1, 32.5],
  [65_536, 16, 384],
])("a job of %i MiB on %i CPUs gets a loan within %d MiB of its limit", ([requested = 0, cpus = 0, margin = 0]) => {
  expect(termsFor(requested * MiB, cpus, DEFAULT_GUARD_SETTINGS).marginBytes).toBe(margin * MiB);
});

test("a journal of format 1 gives the jobs whose cgroups are still there, since this boot", () => {
  const dir = scratchFolder();
  mkdirSync(join(dir, "job_7"));
  const text = readFileSync(join(root, "test/fixtures/guard/format-1.json"), "utf8");
  const inode = `${statSync(join(dir, "job_7")).ino}`;
  writeFileSync(join(dir, "guard.json"), text.replaceAll("/cgroup", dir).replace("70007", inode));
  expect(survivorsIn(guardJournal(dir), "0badcafe")).toMatchObject([{ id: "7", requestedBytes: 512 * MiB }]);
  expect(survivorsIn(guardJournal(dir), "12345678")).toEqual([]);
});

test.for([
  [["--guard-pool", "plenty"], /--guard-pool.*a size/],
  [["--guard-pool", "1G", "--guard-ceiling", "50%"], /--guard-ceiling.*from 100%/],
  [["--guard-dry-run"], /no effect without --guard-pool/],
] as const)("agent %j is wrong usage", async ([words, message]) => {
  expect(await execute([jobgauge, "agent", ...words])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
});
