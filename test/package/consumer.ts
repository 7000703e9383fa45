// A project outside the checkout that depends on jobgauge.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, inject } from "vitest";
import { root, workload } from "../harness/build-workload.js";
import { expectNeeded, phaseOf } from "../harness/figures.js";
import { execute, type Finished, summaryIn } from "../harness/process.js";

export const stage = inject("stage");

function locate(program: string): string {
  return realpathSync(execFileSync("sh", ["-c", 'command -v "$0"', program], { encoding: "utf8" }).trim());
}

export class Consumer {
  readonly folder: string;
  readonly packageFolder: string;
  /** Its PATH has Node, npm, a shell and the project's own commands: no compiler, make or Python. */
  readonly env: NodeJS.ProcessEnv;

  constructor(folder: string) {
    this.folder = folder;
    this.packageFolder = join(folder, "node_modules", "jobgauge");
    const tools = mkdtempSync(join(stage, "tools-"));
    for (const name of ["node", "npm", "sh"]) symlinkSync(locate(name), join(tools, name));
    // What `npm run` sets would point npm back at the checkout.
    const inherited = Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name));
    this.env = { ...Object.fromEntries(inherited), PATH: `${join(folder, "node_modules", ".bin")}:${tools}` };
  }

  static fromGit(): Consumer {
    return new Consumer(join(stage, "from-git"));
  }

  /** Its path has a space and a quote in it, unless it is given another name. */
  static fromTarball(name = "the user's project"): Consumer {
    const folder = join(mkdtempSync(join(stage, "from-tarball-")), name);
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), '{ "private": true }');
    const consumer = new Consumer(folder);
    const words = ["install", "--ignore-scripts", "--prefer-offline", "--no-audit", join(stage, "jobgauge.tgz")];
    execFileSync("npm", words, { cwd: folder, env: consumer.env });
    return consumer;
  }

  /** Every native file of the package. */
  binaries(): string[] {
    const dist = join(this.packageFolder, "dist");
    const programs = ["bin", "libexec"].flatMap((part) =>
      readdirSync(join(dist, part)).map((name) => join(part, name)),
    );
    return ["native/jobgauge.node", ...programs].map((path) => join(dist, path));
  }

  run(command: string[], env: NodeJS.ProcessEnv = {}): Promise<Finished> {
    return execute(command, { cwd: this.folder, env: { ...this.env, ...env } });
  }
}

/** Gives the loader of glibc 2.28, and the folders of the libraries that go with it. */
export function oldGlibc(): { loader: string; libraryPath: string } {
  const fromToolchain = (script: string): string =>
    realpathSync(
      execFileSync(join(root, "scripts/toolchain/with-old-glibc"), ["sh", "-c", script], { encoding: "utf8" }).trim(),
    );
  const loader = fromToolchain('ls "$SYSROOT"/lib64/ld-2.28.so');
  // Node itself needs a C++ library, and this system's is for this system's glibc.
  const libraries = [loader, fromToolchain('"$CXX" -print-file-name=libstdc++.so')];
  return { loader, libraryPath: libraries.map((library) => join(library, "..")).join(":") };
}

/** A script that prints the mappings of the launcher's children, using no other program. */
export const SHOW_MAPS = `read -r children </proc/$PPID/task/$PPID/children || :
  for pid in $children; do while read -r line; do echo "$line"; done </proc/$pid/maps; done`;

/** Picks the sampler's mappings out of that script's output. Each process's end with its stack. */
export function samplerMaps(output: string): string {
  return output.split("[stack]").find((maps) => maps.includes("jobgauge.node")) ?? "";
}

/** Has `jobgauge run` measure a script that marks a phase. `before` is more of that script. */
export async function expectMeasures(consumer: Consumer, env: NodeJS.ProcessEnv = {}, before = ":"): Promise<Finished> {
  const script = `${before}; jobgauge-mark load; "$0" take:100 mark:held`;
  const result = await consumer.run(["jobgauge", "run", "--summary", "-", "--", "sh", "-ec", script, workload], env);
  expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/MiB +load\n/) });
  expectNeeded(phaseOf(summaryIn(result), "load"), 100, 0.1);
  return result;
}
