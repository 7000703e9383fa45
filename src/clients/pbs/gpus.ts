// Which GPUs a job has. The pbs_cgroups hook writes that, as root, to PBS_MOM_HOME/aux/ID.env:
//
//   CUDA_VISIBLE_DEVICES=GPU-5fd4a8e2,GPU-77c01b3d
//   CUDA_DEVICE_ORDER=PCI_BUS_ID
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { gpuIdsIn, meansJob } from "../../core/schedulers/jobs.js";
import { readPbsFolders } from "./conf.js";

/** Gives none where the hook has left no file. `id` may lack its server. */
export async function readPbsGpus(id: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  try {
    const dir = join(readPbsFolders(env).momHome, "aux");
    const file = (await readdir(dir)).find((name) => name.endsWith(".env") && meansJob(id, name));
    const text = file === undefined ? "" : await readFile(join(dir, file), "utf8");
    return gpuIdsIn(/^CUDA_VISIBLE_DEVICES=(.*)/m.exec(text)?.[1]);
  } catch {
    return [];
  }
}
