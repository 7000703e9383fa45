import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../harness/build-workload.js";
import { scratchFolder } from "../harness/fixtures.js";
import { Consumer, expectMeasures } from "./consumer.js";

const manifest: { version: string; exports: Record<string, unknown> } = JSON.parse(
  readFileSync(join(root, "package.json"), "utf8"),
);
const specifiers = Object.keys(manifest.exports)
  .filter((path) => path !== "./package.json")
  .map((path) => join("jobgauge", path));

test("the tarball names no Node of the machine that made it, and its install script names the user's", async () => {
  const consumer = Consumer.fromTarball();
  const note = join(consumer.packageFolder, "dist/node.txt");
  expect(existsSync(note)).toBe(false);
  expect(await consumer.run(["npm", "run", "postinstall", "--prefix", consumer.packageFolder])).toMatchObject({
    code: 0,
  });
  expect(readFileSync(note, "utf8")).toContain(` ${process.execPath}\n`);
});

describe.for([
  { from: "the tarball", consumer: Consumer.fromTarball() },
  { from: "a git URL", consumer: Consumer.fromGit() },
])("installed from $from", ({ consumer }) => {
  test("jobgauge run measures a phase, with no compiler at hand", async () => {
    expect(await consumer.run(["sh", "-c", "command -v cc || command -v c++ || command -v make"])).toMatchObject({
      stdout: "",
    });
    await expectMeasures(consumer);
  });

  test("every command loads, and a report has its script and style", async () => {
    expect((await consumer.run(["jobgauge", "--version"])).stdout).toBe(`${manifest.version}\n`);
    expect(await consumer.run(["jobgauge", "--help"])).toMatchObject({ code: 0, stderr: "" });
    const recording = join(scratchFolder(), "run.jgr");
    await consumer.run(["jobgauge", "run", "--record", recording, "--", "sh", "-c", ":"]);
    expect((await consumer.run(["jobgauge", "report", "--format", "html", recording])).stdout).toMatch(/uPlot/);
  });

  test("every package in the command's bundles has its licence beside them", () => {
    const folder = join(consumer.packageFolder, "dist/cli");
    const code = ["main.cjs", "sidecar-bundle.cjs"].map((name) => readFileSync(join(folder, name), "utf8")).join("\n");
    // esbuild heads each module with its path.
    const bundled = new Set(code.match(/(?<=^\/\/ \S*node_modules\/)(@[^/]+\/)?[^/]+/gm));
    expect(bundled).toContain("commander");
    for (const name of bundled) {
      expect(readFileSync(join(folder, `LICENSE.${name.replace("/", "-")}`), "utf8"), name).toMatch(/copyright/i);
    }
  });

  test.for(specifiers)("%s gives the same names to import and to require", async (specifier) => {
    const print = `console.log(Object.keys(exported).sort().join())`;
    const node = (type: string, source: string) => consumer.run(["node", `--input-type=${type}`, "-e", source]);
    const imported = await node("module", `import * as exported from "${specifier}"; ${print}`);
    expect(imported).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\w/), stderr: "" });
    expect(await node("commonjs", `const exported = require("${specifier}"); ${print}`)).toEqual(imported);
  });

  test("the types of every export hold in a strict project, as ESM and as CommonJS", async () => {
    // The expected errors are missing if a module, or the summary, has decayed to `any`.
    const uses = (load: (name: string, specifier: string) => string): string =>
      [
        ...specifiers.flatMap((specifier, index) => [
          load(`part${index}`, specifier),
          "// @ts-expect-error",
          `part${index}.noSuchExport;`,
        ]),
        load("main", "jobgauge"),
        'export const peak: Promise<number> = main.measure(["true"]).then(({ memory }) => memory.peakNeededBytes);',
        "// @ts-expect-error",
        'main.measure(["true"]).then(({ memory }) => memory.noSuchField);',
      ].join("\n");
    const write = (name: string, text: string) => writeFileSync(join(consumer.folder, name), text);
    write(
      "esm.mts",
      uses((name, specifier) => `import * as ${name} from "${specifier}";`),
    );
    write(
      "commonjs.cts",
      uses((name, specifier) => `import ${name} = require("${specifier}");`),
    );
    // Of the checkout's types, the project has Node's alone.
    const typeRoot = scratchFolder();
    symlinkSync(join(root, "node_modules/@types/node"), join(typeRoot, "node"));
    const compilerOptions = {
      strict: true,
      noEmit: true,
      module: "nodenext",
      lib: ["es2023"],
      typeRoots: [typeRoot],
      types: ["node"],
    };
    write("tsconfig.json", JSON.stringify({ compilerOptions, files: ["esm.mts", "commonjs.cts"] }));
    expect(await consumer.run([join(root, "node_modules/.bin/tsc")])).toMatchObject({ code: 0, stdout: "" });
  });
});
