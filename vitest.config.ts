import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";
import { whyNoCgroups } from "./test/harness/cgroups.js";

// These change limits and freeze, so they run only in a sandbox or the guest.
const GUARD_TESTS = "test/rescue/guard/*.{cgroup,sandbox}.test.ts";
// `npm test` runs every test but these, which need a scheduler, the guest or a packed tarball.
const ELSEWHERE = ["test/{v2,slurm,real,package}/**", GUARD_TESTS];

function testsThatMatch(pattern: RegExp): string[] {
  return readdirSync(join(import.meta.dirname, "test"), { recursive: true, encoding: "utf8" })
    .map((path) => join("test", path))
    .filter((path) => path.endsWith(".test.ts") && pattern.test(readFileSync(join(import.meta.dirname, path), "utf8")));
}

// These check measured figures or look at real cgroups, and other tests would disturb them.
const MEASURING_TESTS = testsThatMatch(
  /\b(expectMiB|expectNeeded|expectCpu|Observer|TestNode|scratchCgroup|needsCgroups|cgroupsMadeByRun)\b/,
);
// These check requests and no CPU time, so a core is enough for each.
const WORKING_FILE_TESTS = "test/core/advice/working-files/*.test.ts";
// These need only jobs of their own, which Slurm keeps apart. It starts a queued job at once, and a new one up to a second late.
const TRIALS = "test/slurm/{trials,scripts,outputs}.test.ts";
// These replace a module, so they cannot share a process with another file.
const MOCKING_TESTS = testsThatMatch(/\bvi\.(mock|doMock)\(/);

// The guest runs its own tests, and those whose outcome can depend on the version of cgroups.
const GUEST_TESTS = [
  "test/v2/*.test.ts",
  "test/**/*.cgroup.test.ts",
  "test/slurm/{container,run,scripts,trials}.test.ts",
  "test/core/measure/{right-answers,command-scope,job-scope,oom,post-mortem,watch-cgroup,findings}.test.ts",
  "test/agent/{figures,restart}.test.ts",
  "test/accounting/*.test.ts",
];

const limits = (testSeconds: number, pollSeconds: number) => ({
  testTimeout: testSeconds * 1000,
  hookTimeout: pollSeconds * 1000,
  expect: { poll: { timeout: pollSeconds * 1000, interval: 10 } },
});
// The guest is twenty times slower than its host, and a site's scheduler works in cycles of its own.
const LONG_LIMITS = limits(240, 60);

/** Unless a project says otherwise, its files run one at a time, after those of `unit` and `host`. */
function project(name: string, include: string[], more: TestProjectInlineConfiguration["test"] = {}) {
  const test = {
    name,
    include,
    maxWorkers: 1,
    sequence: { groupOrder: 2 },
    // Reading extra certificates can triple the start-up of each Node that a test runs.
    env: { NODE_EXTRA_CA_CERTS: "" },
    // A new process for each file would cost seconds on the host, and minutes in the guest.
    isolate: false,
    ...limits(90, 30),
    ...more,
  };
  return { test };
}

export default defineConfig({
  test: {
    globalSetup: "test/harness/build-workload.ts",
    // CI's log has a line for each file. Elsewhere only a failure is worth a line.
    reporters: process.env.CI ? "default" : "dot",
    slowTestThreshold: 30_000,
    projects: [
      project("unit", ["test/**/*.test.ts"], {
        exclude: [...ELSEWHERE, ...MEASURING_TESTS, ...MOCKING_TESTS, WORKING_FILE_TESTS],
        // Many of these wait for other programs, so there are more workers than cores.
        maxWorkers: availableParallelism() + 2,
        sequence: { groupOrder: 0 },
      }),
      project("host", MEASURING_TESTS, {
        exclude: [...ELSEWHERE, ...MOCKING_TESTS, WORKING_FILE_TESTS],
        // Tests see each other's cgroups. Where they can make none they measure process trees, and need only a core each.
        maxWorkers: whyNoCgroups() === null ? 1 : availableParallelism(),
        sequence: { groupOrder: 1 },
      }),
      project("files", [WORKING_FILE_TESTS], { maxWorkers: availableParallelism(), sequence: { groupOrder: 3 } }),
      project("mocking", MOCKING_TESTS, { exclude: ELSEWHERE, isolate: true }),
      project("slurm", ["test/slurm/*.test.ts", GUARD_TESTS], { exclude: [TRIALS] }),
      project("trials", [TRIALS], { maxWorkers: 2, sequence: { groupOrder: 4 } }),
      project("v2", GUEST_TESTS, LONG_LIMITS),
      project("package", ["test/package/*.test.ts"], { globalSetup: "test/package/setup.ts" }),
      // These are for a host that has the real thing.
      project("gpu", ["test/real/gpu/*.test.ts"], LONG_LIMITS),
      project("pbs-power", ["test/real/pbs-power/*.test.ts"], LONG_LIMITS),
      project("pbs-policy", ["test/real/pbs-policy/*.test.ts"], LONG_LIMITS),
      project("parasol", ["test/real/parasol/*.test.ts"], LONG_LIMITS),
    ],
  },
});
