// The stand-in does to the cgroups what Enroot 4.1 does: in a step, it mounts the parent of its own read-only, and then
// starts a cgroup namespace.
import { expect, test } from "vitest";
import { version } from "../harness/cgroups.js";
import { expectNeeded, MiB } from "../harness/figures.js";
import { submit } from "../harness/slurm.js";

const CONTAINER = `cat >container <<'END'
#!/bin/bash -e
[ $(id -u) = 0 ] || exec unshare --map-root-user --mount "$0" "$@"
for controller in ${version === 1 ? "memory cpuacct" : "''"}; do
  top=/sys/fs/cgroup/$controller
  mount --bind -o ro,nosuid,nodev,noexec "$top$(sed -n "s/^[0-9]*:$controller://p" /proc/self/cgroup)/.." "$top"
done
exec unshare --cgroup "$@"
END
chmod +x container`;

// Pyxis starts one container for a step, and has the other tasks join it.
const TASK = `cat >task <<'END'
#!/bin/bash -e
measure="jobgauge run --summary $PWD/rank-$SLURM_PROCID.json -- workload take:$((60 + 60 * SLURM_PROCID)) mark:held"
[ $SLURM_PROCID = 1 ] || exec ./container sh -c "echo \\$\\$ >first; $measure; until [ -e ended ]; do sleep 0.1; done"
trap 'touch ended' EXIT
until [ -s first ]; do sleep 0.1; done
nsenter --target $(<first) --user --mount --cgroup --preserve-credentials $measure
END
chmod +x task`;

test("each task of a step in Enroot's container is measured in its own cgroup, under the step's limit", async () => {
  const job = await submit(`${CONTAINER}\n${TASK}\nsrun ./task`, "--mem=400M", "--ntasks=2");
  await job.ended();
  for (const rank of [0, 1]) {
    const summary = job.summary(`rank-${rank}.json`);
    expect(summary, job.output()).toMatchObject({
      job: { id: job.id },
      source: { kind: `cgroup-v${version}`, scope: "task" },
      memory: { limitBytes: 400 * MiB },
      notes: [],
    });
    expectNeeded(summary, 60 + 60 * rank);
  }
});
