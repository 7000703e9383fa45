// Runs the linter, with the project's configuration, on a tree that breaks its rules.
import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../harness/build-workload.js";
import { scratchFolder } from "../harness/fixtures.js";
import { execute } from "../harness/process.js";

const LAYERS = [
  ["cli", "api"],
  ["agent", "bench", "doctor"],
  ["history"],
  ["run", "accounting", "power", "policy", "batch"],
  ["page"],
  ["report"],
  ["recording"],
  ["sampling", "launch"],
  ["systems"],
  ["support"],
  ["native"],
];
const FOLDERS = LAYERS.flat();
const depthOf = (folder: string): number => LAYERS.findIndex((layer) => layer.includes(folder));

/** The files that break `rule`, sorted. */
async function offenders(rule: string, files: Record<string, string>): Promise<string[]> {
  const cwd = scratchFolder();
  copyFileSync(join(root, ".oxlintrc.json"), join(cwd, ".oxlintrc.json"));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const { code, stdout } = await execute([join(root, "node_modules/.bin/oxlint"), "--format", "json"], { cwd });
  expect(code).toBe(1);
  const { diagnostics }: { diagnostics: { code: string; filename: string }[] } = JSON.parse(stdout);
  return diagnostics
    .filter((each) => each.code.includes(rule))
    .map((each) => each.filename)
    .toSorted();
}

test.for([
  ["an import", "", 'import { x } from "../TO/x.js"; x();'],
  ["a type's import", "", 'import type { X } from "../TO/x.js"; export type Y = X;'],
  ["a re-export", "", 'export * from "../TO/x.js";'],
  ["an import on demand", "", 'export const x = () => import("../TO/x.js");'],
  ["an import from a subfolder", "sub/", 'import { x } from "../../TO/x.js"; x();'],
] as const)("%s is refused if, and only if, it points up", async ([, subfolder, text]) => {
  const pairs = FOLDERS.flatMap((from) =>
    FOLDERS.map((to) => ({ from, to, path: `src/${from}/${subfolder}uses-${to}.ts` })),
  );
  const files = Object.fromEntries(pairs.map(({ to, path }) => [path, text.replace("TO", to)]));
  const upward = pairs.filter(({ from, to }) => depthOf(to) < depthOf(from)).map(({ path }) => path);
  expect(await offenders("no-restricted-imports", files)).toEqual(upward.toSorted());
});

test("every folder has its place, and one that has none may import from no other", async () => {
  expect(FOLDERS).toEqual(expect.arrayContaining(readdirSync(join(root, "src"))));
  const files = { "src/new/a.ts": 'export * from "../support/x.js";' };
  expect(await offenders("no-restricted-imports", files)).toEqual(["src/new/a.ts"]);
});

test("a cycle is refused, even one of types", async () => {
  const files = {
    "src/run/a.ts": 'import type { B } from "../power/b.js"; export type A = B[];',
    "src/power/b.ts": 'import type { A } from "../run/a.js"; export interface B { a: A }',
  };
  expect(await offenders("no-cycle", files)).toEqual(["src/power/b.ts", "src/run/a.ts"]);
});
