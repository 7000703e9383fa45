// A node of NVIDIA GPUs, for a machine that has none. test/stand-ins/nvidia/nvml.c says what its lines mean.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, vi } from "vitest";
import { root } from "./build-workload.js";
import { dataFile } from "./cache.js";
import { FakeNode } from "./energy.js";
import { needsRoot } from "./fixtures.js";

export const gpuReader = join(root, "dist", "libexec", "gpu-reader");

export const MANAGED = "/dev/nvidia-uvm";

/** A command that begins with these words has a file in place of `MANAGED`, and /proc shows the two alike. */
export async function withManagedMemory(context: TestContext, mebibytes: number): Promise<string[]> {
  needsRoot(context);
  const script = `mount -t tmpfs none /dev; mknod /dev/null c 1 3; touch ${MANAGED}; mount --bind "$0" ${MANAGED}; exec "$@"`;
  return ["unshare", "--mount", "sh", "-ec", script, await dataFile("warm", mebibytes)];
}

export class StandInGpus extends FakeNode {
  /** A command that begins with these words finds them. */
  readonly words: string[];

  constructor(lines: string[], ...compilerOptions: string[]) {
    super();
    const [source, library] = [join(root, "test/stand-ins/nvidia/nvml.c"), join(this.dir, "libnvidia-ml.so.1")];
    execFileSync("cc", ["-shared", "-fPIC", ...compilerOptions, "-o", library, source]);
    const variables = { JOBGAUGE_SYSFS: this.dir, LD_LIBRARY_PATH: this.dir, STAND_IN_GPUS: join(this.dir, "gpus") };
    Object.assign(this.env, variables);
    this.words = ["env", ...Object.entries(variables).map((pair) => pair.join("="))];
    this.set(...lines);
  }

  set(...lines: string[]): void {
    this.write("gpus", lines.join("\n"));
  }

  /** Gives the pid of the reader for each round that has begun. */
  rounds(): number[] {
    const file = join(this.dir, "gpus.rounds");
    return existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean).map(Number) : [];
  }

  /** Waits until the GPUs have been read as they are now, and that has been taken in. */
  async read(): Promise<void> {
    const enough = this.rounds().length + 3;
    await vi.waitUntil(() => this.rounds().length >= enough, { timeout: 30_000, interval: 10 });
  }
}
