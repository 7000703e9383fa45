import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";

declare module "vitest" {
  interface ProvidedContext {
    /** The folder that the script `stage` has filled. */
    stage: string;
  }
}

/** PACKAGE_STAGE names a folder that was staged beforehand. */
export default function setup(project: TestProject): () => void {
  const staged = process.env.PACKAGE_STAGE;
  const stage = staged ?? mkdtempSync(join(tmpdir(), "jobgauge-package-"));
  if (staged === undefined) execFileSync(join(import.meta.dirname, "stage"), [stage], { stdio: "inherit" });
  project.provide("stage", stage);
  return () => {
    if (staged === undefined) rmSync(stage, { recursive: true });
  };
}
