// A step with one task on each node of a Slurm job, which takes nothing from the job's own steps.
import type { Scheduler } from "./scheduler.js";

/** srun takes its defaults from these variables, which describe the job's own steps and not ours. */
const DEFAULTS = /^(SLURM|SRUN)_(?!CONF|JWT|JOB_ID$|CLUSTER_NAME$)/;
const JOB_VARIABLES = "JOBGAUGE_JOB_VARIABLES";
const EXEC_ELSEWHERE = '[ "$SLURMD_NODENAME" = "$0" ] || exec "$@"';

const FLAGS = [
  "--job-name=jobgauge",
  "--overlap",
  "--whole",
  "--mem=0",
  "--gres=none",
  "--ntasks-per-node=1",
  "--distribution=block",
  "--cpu-bind=none",
  "--mpi=none",
  "--export=ALL",
  "--chdir=/",
  "--quiet",
  // A sampler that ends or fails does not end the others, and nor does the loss of its node.
  "--wait=0",
  "--kill-on-bad-exit=0",
  "--no-kill",
];

export const otherNodes: NonNullable<Scheduler["otherNodes"]> = {
  launch(env, isInsideJob, ask) {
    const { SLURM_JOB_NODELIST: list, SLURMD_NODENAME: thisNode } = env;
    // On a node of the job, but outside any cgroup of it, the site has no cgroups to read.
    if (!list || (isInsideJob ? Number(env.SLURM_JOB_NUM_NODES ?? 1) < 2 : thisNode)) return null;
    const [version = "0"] = /\d+\.\d+/.exec(ask("srun", ["--version"])) ?? [];
    if (Number(version) < 22) throw new Error(`before Slurm 22.05, a sampler's step would hold up the job's own`);

    const nodes = ask("scontrol", ["show", "hostnames", list]).split("\n").filter(Boolean);
    const here = isInsideJob ? nodes.indexOf(thisNode ?? "") : -1;
    const variables = Object.entries(env);
    const ofJob = variables.filter(([name]) => DEFAULTS.test(name));
    const counts = [`--nodes=${nodes.length}`, `--ntasks=${nodes.length}`];
    return {
      nodes,
      here: here < 0 ? null : here,
      words: ["srun", ...FLAGS, ...counts, "/bin/sh", "-c", EXEC_ELSEWHERE, nodes[here] ?? "-"],
      env: {
        ...Object.fromEntries(variables.filter(([name]) => !DEFAULTS.test(name))),
        [JOB_VARIABLES]: JSON.stringify(Object.fromEntries(ofJob)),
      },
    };
  },

  environmentThere: (env) => ({
    ...JSON.parse(env[JOB_VARIABLES] ?? "{}"),
    SLURM_JOB_ID: env.SLURM_JOB_ID,
    SLURM_NODEID: env.SLURM_PROCID,
    SLURM_CPUS_ON_NODE: env.SLURM_CPUS_ON_NODE,
  }),
};
