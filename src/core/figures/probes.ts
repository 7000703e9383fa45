// Turns the descriptions of the figures into the probes that read them.
import { join } from "node:path";
import type { NativeCgroup, NativeProbe, NativeTarget } from "../../base/addon/types.js";
import { FIGURES } from "./index.js";

/** On v1 each controller has a folder of its own, and a file's name begins with its controller's. */
function folderOf(file: string, { version, memoryDir, cpuDir }: NativeCgroup): string | null {
  if (version === 2 || file.startsWith("memory.")) return memoryDir;
  return file.startsWith("cpu") ? cpuDir : null;
}

/** There is one probe for each file, however many figures come from it. */
function cgroupProbes(cgroup: NativeCgroup): NativeProbe[] {
  const probes = new Map<string, NativeProbe>();
  for (const { name, fold, from } of FIGURES) {
    const source = cgroup.version === 1 ? from.cgroupV1 : from.cgroupV2;
    const folder = source && folderOf(source.file, cgroup);
    if (!source || !folder) continue;
    const { file, line = "", key = "", scale = 1 } = source;
    const probe = probes.get(file) ?? { path: join(folder, file), channels: [] };
    probe.channels.push({ name, fold, line, key, scale });
    probes.set(file, probe);
  }
  return [...probes.values()];
}

export function probesFor({ cgroup }: NativeTarget): NativeProbe[] {
  if (cgroup) return cgroupProbes(cgroup);
  return [
    { channels: FIGURES.flatMap(({ name, fold, from }) => (from.tree ? { name, fold, counter: from.tree } : [])) },
  ];
}
