// /sys/cray/pm_counters
//
//   energy    48100000 J 1784929200280410 us    the whole node, with its accelerators
//   startup   1780055122858757                  changes when the counters start again
import { existsSync } from "node:fs";
import { join } from "node:path";
import { reasonOf } from "../../../base/errors.js";
import { type Found, readCount } from "./sysfs.js";

export function findPmCounters(sysDir: string): Found {
  const dir = join(sysDir, "cray/pm_counters");
  if (!existsSync(dir)) return { counters: [], reason: `there is no ${dir}, which only Cray nodes have` };
  const path = join(dir, "energy");
  try {
    readCount(path);
  } catch (error) {
    return { counters: [], reason: `cannot read ${path}: ${reasonOf(error)}` };
  }
  const counter = {
    kind: "pm_counters",
    path,
    joulesPerCount: 1,
    wrapsAt: 0,
    epochPath: join(dir, "startup"),
  } as const;
  return { counters: [counter], reason: `reads ${path}` };
}
