// Turns the descriptions of the figures into the probes that read them.
import { join } from "node:path";
import type { NativeCgroup, NativeProbe, NativeTarget } from "../../base/addon/target-types.js";
import { FIGURES } from "./index.js";
import { ESTIMATES, SIGNS } from "./signs.js";

/** On v1 each controller has a folder of its own, and a file's name begins with its controller's. */
function folderOf(file: string, { version, memoryDir, cpuDir }: NativeCgroup): string | null {
  if (version === 2 || file.startsWith("memory.")) return memoryDir;
  return file.startsWith("cpu") ? cpuDir : null;
}

/** There is one probe for the reader's values, and one for each file, however many figures come from it. */
export function probesFor({ cgroup }: NativeTarget): NativeProbe[] {
  const ofReader: NativeProbe = {
    channels: [
      ...SIGNS.map((name) => ({ name, fold: "peak" as const, value: name })),
      ...ESTIMATES.map((name) => ({ name, fold: "latest" as const, value: name })),
    ],
  };
  const ofFiles = new Map<string, NativeProbe>();
  for (const { name, fold, from } of FIGURES) {
    const source = from[cgroup ? (`cgroupV${cgroup.version}` as const) : "tree"];
    if (typeof source === "string") ofReader.channels.push({ name, fold, value: source });
    if (typeof source !== "object" || !cgroup) continue;
    const { file, line = "", key = "", scale = 1 } = source;
    const folder = folderOf(file, cgroup);
    if (folder === null) continue;
    const probe = ofFiles.get(file) ?? { path: join(folder, file), channels: [] };
    probe.channels.push({ name, fold, line, key, scale, value: from.tree });
    ofFiles.set(file, probe);
  }
  return [ofReader, ...ofFiles.values()];
}
