import { messageOf } from "../../base/errors.js";
import { runProgram } from "../../base/program.js";
import { countOf } from "../../base/units.js";
import { findEnergySources, type SourceFinding } from "../linux/energy/sources.js";

async function askForPower(nvidiaSmi: string): Promise<Omit<SourceFinding, "kind">> {
  try {
    const query = ["--query-gpu=index,power.draw", "--format=csv,noheader,nounits"];
    const count = (await runProgram(nvidiaSmi, query, { timeoutMs: 20_000 })).match(/^\d+, *\d/gm)?.length ?? 0;
    return { used: count > 0, reason: `${nvidiaSmi} gives the power of ${countOf(count, "GPU")}` };
  } catch (error) {
    return { used: false, reason: messageOf(error) };
  }
}

/** An nvidia-smi that is installed need not work, so this tries it. */
export async function examineEnergy(env: NodeJS.ProcessEnv): Promise<SourceFinding[]> {
  const { meter, findings } = findEnergySources(env);
  const gpus = meter?.nvidiaSmi ? await askForPower(meter.nvidiaSmi) : {};
  return findings.map((finding) => (finding.kind === "nvidia" ? { ...finding, ...gpus } : finding));
}
