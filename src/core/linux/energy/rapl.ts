// /sys/class/powercap
//
//   intel-rapl:0        package-0
//   intel-rapl:0:0      core        inside the package
//   intel-rapl:0:1      dram        outside it, though it is a subzone
//   intel-rapl:1        psys        all of the above, and more
//   intel-rapl-mmio:0   package-0   the same package again

import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { EnergyCounter } from "../../../base/addon/energy-types.js";
import { errnoName, reasonOf } from "../../../base/errors.js";
import { namesIn } from "../../../base/files/names.js";
import { countOf } from "../../../base/units.js";
import { type Found, readCount } from "./sysfs.js";

const ZONE = /^intel-rapl(:[\da-f]+){1,2}$/;

/** Packages and their memory, or failing those the platform. No joule is in two of them. */
function zonesToAdd<Zone extends { name: string }>(zones: Zone[]): Zone[] {
  const named = (pattern: RegExp): Zone[] => zones.filter(({ name }) => pattern.test(name));
  return named(/^package-/).length > 0 ? named(/^(package-|dram$)/) : named(/^psys/);
}

function nameOf(dir: string): string {
  try {
    return readFileSync(join(dir, "name"), "utf8").trim();
  } catch {
    return "";
  }
}

export function findRapl(sysDir: string): Found {
  const top = join(sysDir, "class/powercap");
  const dirs = namesIn(top).flatMap((name) => (ZONE.test(name) ? [join(top, name)] : []));
  const zones = zonesToAdd(dirs.map((dir) => ({ dir, name: nameOf(dir) })));
  if (zones.length === 0) return { counters: [], reason: `${top} has no RAPL zone, as is usual in a virtual machine` };
  try {
    const counters = zones.map(({ dir }): EnergyCounter => {
      const path = join(dir, "energy_uj");
      readCount(path);
      return {
        kind: "rapl",
        path,
        joulesPerCount: 1e-6,
        wrapsAt: readCount(join(dir, "max_energy_range_uj")),
        epochPath: null,
      };
    });
    return { counters, reason: `reads ${countOf(zones.length, "zone")}: ${zones.map(({ name }) => name).join(", ")}` };
  } catch (error) {
    // If only some zones can be read, their sum would pass for that of all.
    const reason =
      errnoName(error) === "EACCES"
        ? `only root may read the counters in ${top}; an admin can allow it, or run "jobgauge agent"`
        : `cannot read the counters in ${top}: ${reasonOf(error)}`;
    return { counters: [], reason };
  }
}
