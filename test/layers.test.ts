// Holds the source to the table of layers in docs/architecture.md, which is the one place that states them.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { root } from "./harness/build-workload.js";

const manual = readFileSync(join(root, "docs/architecture.md"), "utf8");
/** The number of each folder's layer. A row of the table begins like this: | 3 | `src/cray/` | */
const LAYERS = new Map(
  Array.from(manual.matchAll(/^\| (\d+) +\| `src\/([\w-]+)\/`/gm), ([, layer, folder]) => [folder, Number(layer)]),
);

const folderOf = (path: string) => path.split("/")[0];

/** The imports of a file in src/ that reach into another folder without pointing down. */
function strayImports(path: string, text: string): string[] {
  const imported = Array.from(text.matchAll(/\b(?:from|import) ?\(?"(\.[^"]+)"/g), ([, to = ""]) =>
    join(dirname(path), to),
  );
  const from = folderOf(path);
  const pointsDown = (to: string) => (LAYERS.get(folderOf(to)) ?? 0) > (LAYERS.get(from) ?? Infinity);
  return imported.filter((to) => folderOf(to) !== from && !pointsDown(to));
}

test("every folder of src/ has a layer", () => {
  expect(new Set(LAYERS.keys())).toEqual(new Set(readdirSync(join(root, "src"))));
});

test("every import stays in its folder or points to a lower layer", () => {
  const files = readdirSync(join(root, "src"), { recursive: true, encoding: "utf8" }).filter((path) =>
    path.endsWith(".ts"),
  );
  expect(files.length).toBeGreaterThan(100);
  const strays = files.flatMap((path) =>
    strayImports(path, readFileSync(join(root, "src", path), "utf8")).map((to) => `${path} imports ${to}`),
  );
  expect(strays).toEqual([]);
});

test.for([
  ["an import", "core/a.ts", 'import { x } from "../agent/x.js";', "agent/x.js"],
  ["a type's import", "base/sub/a.ts", 'import type { X } from "../../core/x.js";', "core/x.js"],
  ["a re-export", "clients/a.ts", 'export * from "../cray/x.js";', "cray/x.js"],
  ["an import on demand", "core/a.ts", 'const x = () => import("../cli/x.js");', "cli/x.js"],
  ["an import from a feature of the same layer", "cray/a.ts", 'import "../parasol/x.js";', "parasol/x.js"],
  ["an import into a folder with no layer", "new/a.ts", 'import { x } from "../base/x.js";', "base/x.js"],
] as const)("%s that does not point down is found", ([, path, text, stray]) => {
  expect(strayImports(path, text)).toEqual([stray]);
});
