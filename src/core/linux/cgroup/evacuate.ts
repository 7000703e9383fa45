import { existsSync, rmdirSync } from "node:fs";
import { errnoName } from "../../../base/errors.js";
import { deepestFirst, moveProcesses, processesBeneath } from "./subtree.js";

const REMOVAL_PATIENCE_MS = 5000;

/** Removes a cgroup and all beneath it. Their processes live on, in `refuge()`. */
export async function evacuateAndRemove(dir: string, refuge: () => string): Promise<void> {
  const deadline = Date.now() + REMOVAL_PATIENCE_MS;
  for (let tries = 0; existsSync(dir); tries++) {
    try {
      if (tries > 0) moveProcesses(processesBeneath(dir), refuge());
      for (const each of tries > 0 ? deepestFirst(dir) : [dir]) rmdirSync(each);
    } catch (error) {
      if ((errnoName(error) !== "EBUSY" && errnoName(error) !== "ENOENT") || Date.now() > deadline) throw error;
      // A process that is exiting can be neither moved nor hurried.
      if (tries > 0) await new Promise((resolve) => setTimeout(resolve, 5));
    }
  }
}
