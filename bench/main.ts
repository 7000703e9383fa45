// npm run bench [-- NAME...]. docs/performance.md has the method and the latest figures.
import { execFileSync } from "node:child_process";
import { cpus, release } from "node:os";
import { launcherPath } from "../src/base/package-files.js";
import { version, whyNoCgroups } from "../test/harness/cgroups.js";
import { manySummaries } from "./advise.js";
import { endurance, shortJobs } from "./agent-churn.js";
import { crowdedNode, quietNode } from "./agent-load.js";
import { underSlurm } from "./agent-slurm.js";
import { soak } from "./agent-soak.js";
import { blockedLoop, fastest, flatCost, nestedCost, steadyCost } from "./cost.js";
import { marks, memory, startUp } from "./footprint.js";
import { gpu } from "./gpu.js";
import { guard } from "./guard.js";
import { history } from "./history.js";
import { PARASOL_BENCHMARKS } from "./parasol.js";
import { peers } from "./peers.js";
import { POLICY_BENCHMARKS } from "./policy.js";
import { POWER_BENCHMARKS } from "./power.js";
import { processesCost } from "./processes-cost.js";
import { reading, recordingCost, week } from "./recordings.js";
import { requests } from "./requests.js";
import { computeSlowdown, slowdown } from "./slowdown.js";
import { spikes, spikesAfterRest, spikesInCache } from "./spikes.js";
import { wide } from "./wide.js";
import { workflow } from "./workflow.js";

function rates(): void {
  console.log("\njobgauge bench");
  execFileSync(launcherPath, ["bench"], { stdio: "inherit" });
}

const BENCHMARKS: Record<string, () => Promise<void> | void> = {
  flat: flatCost,
  nested: nestedCost,
  steady: () => steadyCost("nested"),
  "steady-flat": () => steadyCost("flat"),
  blocked: blockedLoop,
  "10khz": fastest,
  wide,
  processes: processesCost,
  slowdown,
  "slowdown-compute": computeSlowdown,
  spikes,
  "spikes-in-cache": spikesInCache,
  "spikes-after-rest": spikesAfterRest,
  peers,
  "start-up": startUp,
  marks,
  memory,
  rates,
  requests,
  workflow,
  advise: manySummaries,
  recording: recordingCost,
  week,
  reading,
  "agent-128": quietNode,
  "agent-1000": crowdedNode,
  "agent-short": shortJobs,
  "agent-slurm": underSlurm,
  "agent-endurance": endurance,
  "agent-soak": soak,
  guard,
  gpu,
  history,
  ...POWER_BENCHMARKS,
  ...POLICY_BENCHMARKS,
  ...PARASOL_BENCHMARKS,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = chosen.find((name) => !Object.hasOwn(BENCHMARKS, name));
const needsCgroups = chosen.some((name) => name !== "gpu");
const obstacle =
  unknown === undefined
    ? needsCgroups && whyNoCgroups()
    : `there is no benchmark "${unknown}"; try ${Object.keys(BENCHMARKS).join(", ")}`;
if (obstacle) {
  console.error(`bench: ${obstacle}`);
  process.exit(2);
}

console.log(
  `${cpus().length} x ${cpus()[0]?.model}, Linux ${release()}, cgroup v${version}, Node.js ${process.versions.node}`,
);
for (const name of chosen) await BENCHMARKS[name]?.();
