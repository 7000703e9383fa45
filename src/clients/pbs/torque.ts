// Torque, with Maui or Moab as its scheduler.
import type { Item } from "./attributes.js";
import { outputOf, type Runner } from "./commands.js";
import { describeTorqueJobs } from "./details.js";
import { commonJob, isOnNodes, listingOf, oneJob, sizesIn } from "./job.js";
import { NAME_WIDTH, parseMauiTable } from "./maui-table.js";
import { readMaxima } from "./maxima.js";
import { parseExecHost, sharesOf, sumOf } from "./placement.js";
import type { Cluster, Listing, Node, PbsJob, Server } from "./server.js";
import { entriesOf, formatSize, sizesOf, TORQUE_WORD_BYTES } from "./size.js";
import { parseXmlListing } from "./xml-listing.js";

function jobOf(item: Item): PbsJob {
  const job = commonJob(item, "start_count");
  if (!isOnNodes(job)) return job;
  const slots = parseExecHost(item.attributes.get("exec_host"));
  const whole = sizesIn(item.attributes, "Resource_List.", TORQUE_WORD_BYTES);
  const perSlot = sizesIn(item.attributes, "Resource_List.p", TORQUE_WORD_BYTES);
  // Maui holds a job to the larger of mem and pmem times its slots, so raising mem serves for both.
  job.requested = sizesOf((resource) =>
    Math.max(whole[resource] ?? 0, (perSlot[resource] ?? 0) * sumOf(slots.values())),
  );
  job.used = sizesIn(item.attributes, "resources_used.", TORQUE_WORD_BYTES);
  job.hostCount = slots.size;
  job.shares = sharesOf(slots);
  job.bookedBytes = job.state === "running" ? (job.requested.mem ?? 0) : 0;
  return job;
}

export function parseTorqueJobs(text: string): Listing {
  return listingOf(parseXmlListing(text), jobOf);
}

/**
 * Gives back the memory of suspended jobs that Maui may have counted. Maui does not count a suspended job, but it
 * resumes one whose request fits and suspends it again if it is over that request, so such a job may be in the table or
 * not. The policy checks the result against the list of jobs.
 */
function unbookFlapping(nodes: Map<string, Node>, jobs: PbsJob[]): void {
  for (const { state, requested, used, shares } of jobs) {
    if (state !== "suspended" || !entriesOf(requested).some(([name, bytes]) => (used[name] ?? 0) > bytes)) continue;
    for (const [name, share] of shares) {
      const node = nodes.get(name);
      if (node) node.availableBytes += share * (requested.mem ?? requested.vmem ?? 0);
    }
  }
}

async function listNodes(run: Runner, wanted: Set<string>, jobs: PbsJob[]): Promise<Cluster> {
  const rows = parseMauiTable(await outputOf(run, "diagnose", "-n"));
  const byName = new Map<string, Node | null>();
  for (const [name, node] of rows) byName.set(name, byName.has(name) ? null : node);

  const nodes = new Map<string, Node>();
  for (const name of wanted) {
    const listed = byName.get(name) ?? byName.get(name.slice(0, NAME_WIDTH));
    // Maui cuts off a long table, and long names may look alike in it.
    const node = listed ?? parseMauiTable(await outputOf(run, "diagnose", "-n", name))[0]?.[1];
    if (node) nodes.set(name, { ...node });
  }
  unbookFlapping(nodes, jobs);
  const all = [...rows.map(([, node]) => node), ...nodes.values()];
  return { nodes, largestHostBytes: all.reduce((most, { totalBytes }) => Math.max(most, totalBytes), 0) };
}

export function torque(run: Runner): Server {
  const rerun = async ({ id }: PbsJob): Promise<void> => {
    await outputOf(run, "qrerun", id);
  };
  return {
    suspendsForMemory: true,
    readMaxima: () => readMaxima(run, TORQUE_WORD_BYTES),
    showJob: (id) => oneJob(id, async () => parseTorqueJobs(await outputOf(run, "qstat", "-x", id))),
    describeJobs: (ids) => describeTorqueJobs(run, ids),
    rerun,
    listJobs: async () => parseTorqueJobs(await outputOf(run, "qstat", "-x", "-t")),
    listNodes: (wanted, jobs) => listNodes(run, wanted, jobs),
    async raise({ id }, sizes) {
      const list = entriesOf(sizes).map(([resource, bytes]) => `${resource}=${formatSize(bytes)}`);
      await outputOf(run, "qalter", "-l", list.join(","), id);
    },
    async resume({ id }) {
      await outputOf(run, "qsig", "-s", "resume", id);
    },
    async restart(job) {
      await rerun(job);
      return { notRaised: null };
    },
    finishRestart: async (job, begun) => (job.state === "queued" || job.run !== begun.run ? { notRaised: null } : null),
  };
}
