// The tarball's binaries, on other systems than the one that built them.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../harness/fixtures.js";
import { Consumer, expectMeasures, oldGlibc, SHOW_MAPS, samplerMaps, stage } from "./consumer.js";

const consumer = Consumer.fromTarball();
const COMPILING = { timeout: 240_000 };

function inspect(file: string, option: string, pattern: RegExp): string[] {
  const text = execFileSync("readelf", ["--wide", option, file], {
    encoding: "utf8",
    env: { ...process.env, LC_ALL: "C" },
  });
  return [...new Set(text.match(pattern))];
}

test("they need nothing but glibc 2.28, as npm pack says", () => {
  const isDynamic = (path: string): boolean => /\.node$|\/gpu-reader$/.test(path);
  const programs = consumer.binaries().filter((path) => !isDynamic(path));
  const dynamic = consumer.binaries().filter(isDynamic);
  expect(dynamic).toHaveLength(2);
  const minors = dynamic
    .flatMap((path) => inspect(path, "--dyn-syms", /(?<=@)\w[\w.]+/g))
    .map((version) => {
      expect(version).toMatch(/^GLIBC_2\.\d+/);
      return Number(version.split(".")[1]);
    });
  const newest = Math.max(...minors);
  expect(newest).toBeLessThanOrEqual(28);
  expect(readFileSync(join(stage, "pack.log"), "utf8")).toContain(`glibc 2.${newest} or newer.`);

  for (const path of dynamic) {
    for (const library of inspect(path, "--dynamic", /(?<=\(NEEDED\).*\[).*(?=\])/g)) {
      expect(library).toMatch(/^(libc|libm|libpthread|librt|libdl|ld-linux.*|ld64)\.so\.\d$/);
    }
    // A path of the machine that built it is one that somebody else may be able to make on the user's.
    expect(inspect(path, "--dynamic", /\(R(UN)?PATH\).*/g)).toEqual([]);
  }

  expect(programs.map((path) => basename(path))).toEqual(expect.arrayContaining(["jobgauge", "jobgauge-mark"]));
  for (const program of programs) expect(inspect(program, "--segments", /INTERP|DYNAMIC/g), program).toEqual([]);
});

test("they work in a Node that runs on the loader and libraries of glibc 2.28", async () => {
  const { loader, libraryPath } = oldGlibc();
  const node = join(scratchFolder(), "node");
  const words = `"${loader}" --inhibit-cache --library-path "${libraryPath}" "${process.execPath}"`;
  writeFileSync(node, `#!/bin/sh\nLD_BIND_NOW=1 exec ${words} "$@"\n`, { mode: 0o755 });

  const { stdout } = await expectMeasures(consumer, { JOBGAUGE_NODE: node }, SHOW_MAPS);
  expect([...new Set(samplerMaps(stdout).match(/\blibc[-.][\w.]+/g))]).toEqual(["libc-2.28.so"]);
});

test("on another architecture, the loader names a command, and that builds them offline", COMPILING, async () => {
  const foreign = Consumer.fromTarball("elsewhere");
  const [MACHINE_OFFSET, S390] = [18, 22];
  for (const file of foreign.binaries()) {
    const bytes = readFileSync(file);
    bytes.writeUInt16LE(S390, MACHINE_OFFSET);
    writeFileSync(file, bytes);
  }
  const source = `try { require("jobgauge").watch({ pid: process.pid }) } catch (e) { console.log(e.code, e.message) }`;
  const { stdout } = await foreign.run(["node", "-e", source]);
  expect(stdout).toMatch(/^ADDON_MISSING .*another architecture.*\n {2}npm .*\n$/);

  const PATH = process.env.PATH?.split(":")
    .filter((folder) => !folder.includes("node_modules"))
    .join(":");
  // With no such folder to download from, only the headers beside Node will do.
  const offline = { npm_config_nodedir: "", npm_config_dist_url: "file:///no/such/folder" };
  expect(await foreign.run(["sh", "-c", stdout.split("\n")[1] ?? ""], { PATH, ...offline })).toMatchObject({ code: 0 });
  await expectMeasures(foreign);
});
