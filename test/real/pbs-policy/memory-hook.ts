// memory_hook.py in a real OpenPBS.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../../harness/build-workload.js";
import { attribute, folder, run, stateDir } from "./cluster.js";

/** Runs the qmgr lines that the comment at the top of the hook gives, with a shorter period. */
export function installMemoryHook(): void {
  const [hook, settings] = [join(root, "integrations/pbs/memory_hook.py"), join(folder, "memory_hook.json")];
  for (const [, line = ""] of readFileSync(hook, "utf8").matchAll(/^ +qmgr -c "(.*)"$/gm)) {
    run("qmgr", "-c", line.replace("memory_hook.py", hook).replace("freq = 60", "freq = 2"));
  }
  writeFileSync(settings, JSON.stringify({ journal: join(stateDir, "memory-policy.json") }));
  run("qmgr", "-c", `import hook jobgauge_memory application/x-config default ${settings}`);
}

/** Returns a member of the job's `resources_used`, or NaN until it has been reported. */
export function mebibytesOf(id: string, name: "mem" | "jobgauge_mem"): number {
  const [, digits, prefix = ""] = /^(\d+)([kmg]?)b$/.exec(attribute(id, `resources_used.${name}`) ?? "") ?? [];
  return Number(digits) * 1024 ** (["", "k", "m", "g"].indexOf(prefix) - 2);
}
