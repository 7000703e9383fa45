import { messageOf } from "../../base/errors.js";
import { runProgram } from "../../base/program.js";
import { countOf } from "../../base/units.js";
import { findEnergySources, type SourceFinding } from "../linux/energy/sources.js";
import { findGpus, NVIDIA_LIBRARY } from "../linux/gpu/reader.js";

export interface GpuFindings {
  /** The GPUs that can be read, and why any others cannot. */
  gpus: { found: { uuid: string; name: string }[]; problem: string | null };
  energy: SourceFinding[];
}

/** native/core/gpu/round.hpp has the format. */
async function readOnce([program = "", ...words]: string[]): Promise<string> {
  try {
    return await runProgram(program, words, { timeoutMs: 20_000 });
  } catch (error) {
    return `problem ${messageOf(error)}`;
  }
}

/** A driver that is installed need not work, so this tries it. */
export async function examineGpusAndEnergy(env: NodeJS.ProcessEnv): Promise<GpuFindings> {
  const gpus = findGpus(env, { periodMs: 0, energy: true, billing: "node" });
  const text = gpus ? await readOnce(gpus.reader) : `problem there is no GPU, and no ${NVIDIA_LIBRARY}`;
  const lines = [...text.matchAll(/^gpu (\S*)(?: \S+){5} (\S+) (.*)/gm)];
  const found = lines.map(([, uuid = "", , name = ""]) => ({ uuid, name }));
  const problem = /^problem (.*)/m.exec(text)?.[1] ?? (found.length === 0 ? "the driver shows no GPU" : null);

  const metered = lines.filter(([, , milliwatts]) => milliwatts !== "-").length;
  const used = metered > 0 && gpus?.billing === "node";
  const working = used ? `reads ${countOf(metered, "GPU")}` : "pm_counters counts this already";
  const reason = metered > 0 ? working : (problem ?? "no GPU gives its power");
  return { gpus: { found, problem }, energy: [...findEnergySources(env).findings, { kind: "nvidia", used, reason }] };
}
