// A /sys with energy counters, and an nvidia-smi, for a machine that has neither.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { root } from "./build-workload.js";
import { scratchFolder } from "./fixtures.js";

export const RAPL_RANGE = 262_143_328_850;

export class FakeNode {
  readonly dir = scratchFolder();
  readonly env: NodeJS.ProcessEnv = { ...process.env, JOBGAUGE_SYSFS: this.dir };

  /** At one stroke, as the kernel would. */
  write(path: string, text: string | number): void {
    const file = join(this.dir, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(`${file}.new`, `${text}\n`);
    renameSync(`${file}.new`, file);
  }

  addZone(zone: string, name: string, microjoules = 0): void {
    this.write(`class/powercap/${zone}/name`, name);
    this.write(`class/powercap/${zone}/max_energy_range_uj`, RAPL_RANGE);
    this.setZone(zone, microjoules);
  }

  setZone(zone: string, microjoules: number | string): void {
    this.write(`class/powercap/${zone}/energy_uj`, microjoules);
  }

  setCray(joules: number, startup = 1): void {
    this.write("cray/pm_counters/startup", startup);
    this.write("cray/pm_counters/energy", `${joules} J 1784929200280410 us`);
  }

  /** Each cell is what nvidia-smi prints for one GPU's power. With none, it fails as it does without a driver. */
  setGpus(...cells: string[]): void {
    if (cells.length > 0) this.write("gpus", cells.map((cell, index) => `${index}, ${cell}`).join("\n"));
    this.env.PATH = `${join(root, "test/stand-ins/nvidia")}:${process.env.PATH}`;
    this.env.STAND_IN_GPUS = join(this.dir, "gpus");
  }
}
