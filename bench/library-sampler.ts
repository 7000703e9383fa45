// jobgauge's library as a contender: library-sampler DIR [BLOCK_SECONDS]
// With BLOCK_SECONDS it spins for that long, so that no JavaScript runs while it samples.
import { writeSync } from "node:fs";
import { type Samples, watch } from "../src/api/index.js";

const [cgroup = "", blockSeconds = "0"] = process.argv.slice(2);
const batches: Samples[] = [];
const gauge = watch({ cgroup, onSamples: (samples) => batches.push(samples) });

async function report(): Promise<void> {
  // The last reading is the first thing that `stop` does.
  const stoppedAt = Number(process.hrtime.bigint()) / 1e9;
  const { sampling, wallSeconds } = await gauge.stop();
  const trace = {
    seconds: batches.flatMap(({ seconds }) => Array.from(seconds, (since) => stoppedAt - wallSeconds + since)),
    neededBytes: batches.flatMap(({ neededBytes }) => Array.from(neededBytes)),
  };
  console.log(JSON.stringify({ ticks: sampling.ticks, wallSeconds, trace }));
}

process.once("SIGTERM", () => void report());
writeSync(1, "ready\n");
for (const end = performance.now() + Number(blockSeconds) * 1000; performance.now() < end; );
await gauge.wait();
