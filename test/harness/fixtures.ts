// Things that a test needs, which are cleared away when it ends.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, type TestContext } from "vitest";
import { root, workload } from "./build-workload.js";
import { Cgroup, whyNoCgroups } from "./cgroups.js";

export const NOBODY = 65534;

/** Skips the test if there is an obstacle, except in CI, where everything must run. */
export function needs(context: TestContext, obstacle: string | null): void {
  if (obstacle === null) return;
  if (process.env.CI) throw new Error(`cannot be skipped in CI: ${obstacle}`);
  context.skip(obstacle);
}

export function needsCgroups(context: TestContext): void {
  needs(context, whyNoCgroups());
}

export function needsRoot(context: TestContext): void {
  needs(context, process.getuid?.() === 0 ? null : "this needs root, to act as another user");
}

/** Returns its path. */
export function needsProgram(context: TestContext, name: string): string {
  const path = (process.env.PATH ?? "")
    .split(":")
    .map((folder) => join(folder, name))
    .find((candidate) => existsSync(candidate));
  needs(context, path === undefined ? `this needs ${name} on PATH` : null);
  return path ?? name;
}

export function scratchCgroup(context: TestContext): Cgroup {
  needsCgroups(context);
  const cgroup = Cgroup.scratch();
  onTestFinished(() => cgroup.remove());
  return cgroup;
}

/** By default it is on a disk, which /tmp often is not. Any user may write in it. */
export function scratchFolder(parent = "/var/tmp"): string {
  const folder = mkdtempSync(join(parent, "jobgauge-test-"));
  chmodSync(folder, 0o1777);
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export interface Installation {
  folder: string;
  jobgauge: string;
  workload: string;
}

// The library is hundreds of files more, which an emulated guest is slow to copy.
const COMMANDS = ["dist/bin", "dist/cli", "dist/libexec", "dist/native/jobgauge.node", "dist/page"];

/** A copy of the commands and the workload that any user can reach, wherever the checkout is. */
export function publicInstallation({ withLibrary = false } = {}): Installation {
  const folder = scratchFolder();
  execFileSync("cp", ["-r", "--parents", "package.json", ...(withLibrary ? ["dist"] : COMMANDS), folder], {
    cwd: root,
  });
  copyFileSync(workload, join(folder, "workload"));
  return { folder, jobgauge: join(folder, "dist/bin/jobgauge"), workload: join(folder, "workload") };
}

export function asNobody(command: string[]): string[] {
  return ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups", "env", "-C", "/", ...command];
}
