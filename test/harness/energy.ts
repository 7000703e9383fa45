// A /sys with energy counters, for a machine that has none.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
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
}
