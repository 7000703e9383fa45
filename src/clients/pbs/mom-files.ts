// The files that PBS keeps for a job on its node. The pbs_cgroups hook writes its GPUs, as root, to PBS_MOM_HOME/aux/ID.env:
//
//   CUDA_VISIBLE_DEVICES=GPU-5fd4a8e2,GPU-77c01b3d
//   CUDA_DEVICE_ORDER=PCI_BUS_ID
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { gpuIdsIn, meansJob } from "../../core/schedulers/jobs.js";
import { spooledNamesOf } from "../../core/schedulers/pbs-script.js";
import type { OwnScript } from "../../core/schedulers/scheduler.js";
import { scriptAt } from "../../core/schedulers/script-files.js";
import { readPbsFolders } from "./conf.js";

function momHomeIn(env: NodeJS.ProcessEnv): string {
  try {
    return readPbsFolders(env).momHome;
  } catch {
    // Torque has no pbs.conf.
    return "/var/spool/torque";
  }
}

/** Gives nothing where there is no such file. `id` may lack its server. */
async function readOfJob(id: string, folder: string, suffix: string, env: NodeJS.ProcessEnv): Promise<string> {
  try {
    const dir = join(momHomeIn(env), folder);
    const isOfJob = (name: string): boolean => spooledNamesOf(id).some((each) => meansJob(each, name));
    const file = (await readdir(dir)).find((name) => name.endsWith(suffix) && isOfJob(name));
    return file === undefined ? "" : scriptAt(join(dir, file));
  } catch {
    return "";
  }
}

export async function readPbsGpus(id: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  return gpuIdsIn(/^CUDA_VISIBLE_DEVICES=(.*)/m.exec(await readOfJob(id, "aux", ".env", env))?.[1]);
}

export async function readPbsScript(id: string, env: NodeJS.ProcessEnv): Promise<OwnScript> {
  return { text: await readOfJob(id, "mom_priv/jobs", ".SC", env), facts: {}, workDir: null };
}
