// The archive for an administrator, unpacked somewhere else, on a node that has nothing.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { root, workload } from "../harness/build-workload.js";
import { expectNeeded, phaseOf } from "../harness/figures.js";
import { needsProgram, needsRoot } from "../harness/fixtures.js";
import { execute, summaryIn } from "../harness/process.js";
import { oldGlibc, SHOW_MAPS, samplerMaps, stage } from "./consumer.js";

const folder = mkdtempSync(join(stage, "archive-"));
const top = join(folder, "shared apps", "jobgauge");
const make = join(root, "scripts/archive/make");

beforeAll(() => {
  const archive = join(folder, "jobgauge.tar");
  execFileSync(make, ["--from", join(stage, "jobgauge.tgz"), archive], { stdio: "pipe" });
  mkdirSync(join(top, ".."));
  execFileSync("tar", ["--extract", "--file", archive, "--directory", join(top, "..")]);
  renameSync(join(top, "..", readdirSync(join(top, ".."))[0] ?? ""), top);
}, 120_000);

test("it measures with an empty PATH, on its own Node and the loader and libraries of glibc 2.28", async (context) => {
  needsRoot(context);
  const { loader, libraryPath } = oldGlibc();
  const script = `${SHOW_MAPS}; jobgauge-mark load; "$0" take:100 mark:held`;
  // From the mount on, only the old glibc's programs run: this system's shell is given back its own loader.
  const onOldSystem = `interpreter=$(realpath /lib64/ld-linux-*.so.*); cp "$interpreter" "$0/ld.so"
    export LD_LIBRARY_PATH="$2" PATH=; loader=$1; shift 2
    LD_LIBRARY_PATH= /bin/mount --bind "$loader" "$interpreter"; exec "$@"`;
  const shell = [join(folder, "ld.so"), "--library-path", "", "/bin/sh", "-ec", script, workload];
  const run = [join(top, "bin/jobgauge"), "run", "--summary", "-", "--", ...shell];
  const result = await execute(["unshare", "--mount", "sh", "-ec", onOldSystem, folder, loader, libraryPath, ...run], {
    env: { PATH: process.env.PATH },
  });
  expect(result).toMatchObject({ code: 0 });
  expectNeeded(phaseOf(summaryIn(result), "load"), 100, 0.1);
  const maps = samplerMaps(result.stdout);
  expect(maps).toContain(`${top}/lib/node_modules/jobgauge/dist/node/node`);
  expect([...new Set(maps.match(/\blibc[-.][\w.]+/g))]).toEqual(["libc-2.28.so"]);
});

test("it has Node's licence, and what every command loads", async () => {
  expect(readFileSync(join(top, "lib/node_modules/jobgauge/dist/node/LICENSE"), "utf8")).toMatch(
    /^Node.js is licensed/,
  );
  expect(await execute([join(top, "bin/jobgauge"), "--help"], { env: { PATH: "" } })).toMatchObject({
    code: 0,
    stderr: "",
  });
});

test("loading its module puts jobgauge on PATH, and no Node", async (context) => {
  const modulecmd = needsProgram(context, "modulecmd");
  const script = 'eval "$("$0" sh load jobgauge)"; command -v jobgauge; command -v node';
  const { stdout } = await execute(["sh", "-c", script, modulecmd], {
    env: { PATH: "/usr/bin:/bin", MODULEPATH: join(top, "modulefiles") },
  });
  expect(stdout.split("\n").filter((path) => path.startsWith(top))).toEqual([join(top, "bin/jobgauge")]);
});

test("a program that is no Node is refused", async () => {
  expect(await execute([make, "--node", "/bin/false"], { cwd: folder })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--node must be"),
  });
});
