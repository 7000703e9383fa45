// Signs are channels that tell how far a run's figures can be trusted, and are not figures themselves. A recording
// keeps them by these names, and a summary has only what is concluded from them.
import type { Channels } from "../../base/addon/batch-types.js";
import type { ReaderValue } from "../../base/addon/target-types.js";

export const SIGNS = [
  // Whether there were more cgroups or processes than could be followed.
  "truncated",
  // The number of processes, such as srun, that have a scheduler run their work elsewhere.
  "remoteLaunchers",
  // The most that a tree can have put in tmpfs files, and have used in children that nobody waited for.
  "unseenSharedBytes",
  "unseenCpuSeconds",
  // The most that a process had resident by the kernel's count, with what the others held meanwhile, and the most that
  // was given back with MADV_FREE, which stays resident.
  "largestResidentBytes",
  "lazyBytes",
  // The most that a process had mapped against a limit on its addresses or its data, and that limit.
  "limitedAddressBytes",
  "addressLimitBytes",
  // The needed memory if one more of the workers that ran side by side had been at its peak.
  "withOneMorePeakBytes",
  // What the processes have read with calls such as read, from the cache and from pipes too.
  "readInCallsBytes",
  // The part of that which was of files, while none of them was known to be read again.
  "readOnceBytes",
  // What they have written to the cache, whether or not it has reached a disk.
  "dirtiedBytes",
  // The time for which threads had no CPU, added up over all of them, and the most CPUs that they could have had.
  "queuedSeconds",
  "hostCpus",
  // All the memory of the node.
  "hostBytes",
  // The --mem-per-cpu of a Slurm job, as its script's environment has it.
  "askedPerCpuBytes",
  // The most CPUs and memory that srun was told to give to steps that ran at the same time.
  "stepCpus",
  "stepMemoryBytes",
  // For steps that had only some of the job's CPUs or GPUs, the job's as a multiple of theirs, and their memory times that.
  "stepScale",
  "scaledStepBytes",
  // The memory of the largest process of a runtime that sizes itself by the limit. That of Dask is times its workers.
  // That of .NET includes what it has committed and not touched.
  "unsizedJvmBytes",
  "unsizedNodeBytes",
  "unsizedDotnetBytes",
  "unsizedDuckdbBytes",
  "unsizedDaskBytes",
  // The same for a JVM with -Xmx, the needed memory if JVMs took all that their options allow, and how many ran at once.
  "sizedJvmBytes",
  "withFullJvmHeapsBytes",
  "jvms",
  // What the processes of JVMs had outside their heaps, beyond what any JVM has.
  "outsideJvmHeapsBytes",
] as const satisfies ReaderValue[];

/** These get better as the run goes on, so only the latest reading counts. */
export const ESTIMATES = [
  // The most that the working files can be, with those that are each open only for a moment, and the most cache that all
  // reads so far can have touched.
  "estimatedWorkingFileBytes",
  "estimatedTouchedBytes",
  // The fewest CPUs that would do, by how many the job was on at the instant of each look.
  "estimatedCpus",
  // How many workers of one pool usually ran at once.
  "estimatedWorkers",
] as const satisfies ReaderValue[];

export type Sign = (typeof SIGNS)[number] | (typeof ESTIMATES)[number];

/** The highest reading of each sign, and the latest of each estimate. One that was never read is absent. */
export type Signs = Partial<Record<Sign, number>>;

export function addSigns(signs: Signs, channels: Channels): void {
  for (const sign of SIGNS) {
    const reading = channels[sign];
    if (reading !== undefined) signs[sign] = Math.max(signs[sign] ?? 0, reading);
  }
  for (const estimate of ESTIMATES) {
    const reading = channels[estimate];
    if (reading !== undefined) signs[estimate] = reading;
  }
}
