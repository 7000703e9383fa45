import { defineConfig } from "vitest/config";

// Tests that make or read real cgroups. The guest runs these again, on cgroup v2.
const CGROUP_TESTS = [
  "test/core/measure/{right-answers,command-scope,job-scope,oom,post-mortem}.test.ts",
  "test/core/measure/watch-cgroup.test.ts",
  "test/agent/{figures,restart}.test.ts",
  "test/accounting/*.test.ts",
];
// These change limits and freeze, so they run only in a sandbox or a guest.
const GUARD_TESTS = "test/rescue/guard/*.{cgroup,sandbox}.test.ts";

// Reading extra certificates can triple the start-up of each Node that a test runs.
const ENV = { NODE_EXTRA_CA_CERTS: "" };

const project = (name: string, include: string[], exclude: string[] = []) => ({
  extends: true as const,
  // In the guest, a new process for each file would cost minutes.
  test: { name, include, exclude, isolate: name !== "v2", env: ENV },
});

export default defineConfig({
  test: {
    globalSetup: "test/harness/build-workload.ts",
    // The tests measure memory and CPU, and would disturb each other.
    fileParallelism: false,
    // Generous, because an emulated guest is twenty times slower. No test waits this long to pass.
    testTimeout: 240_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 60_000, interval: 10 } },
    projects: [
      project("host", ["test/**/*.test.ts"], ["test/{v2,slurm,real,package}/**", GUARD_TESTS]),
      project("v2", [...CGROUP_TESTS, "test/rescue/guard/*.cgroup.test.ts", "test/v2/*.test.ts"]),
      project("slurm", ["test/slurm/*.test.ts", GUARD_TESTS]),
      {
        extends: true,
        test: { name: "package", include: ["test/package/*.test.ts"], globalSetup: "test/package/setup.ts" },
      },
      // For a host that has the real scheduler.
      project("pbs-power", ["test/real/pbs-power/*.test.ts"]),
      project("pbs-policy", ["test/real/pbs-policy/*.test.ts"]),
      project("parasol", ["test/real/parasol/*.test.ts"]),
    ],
  },
});
