// The jobs of `qstat -f -F json` and the vnodes of `pbsnodes -av -F json`.
import type { AttributeName, Attributes, Item } from "./attributes.js";
import { commonJob, isOnNodes, listingOf, sizesIn } from "./job.js";
import { parseJsonListing } from "./json-listing.js";
import { parseExecVnode, sharesOf, sumOf } from "./placement.js";
import type { Cluster, Listing, Node, PbsJob } from "./server.js";
import { OPENPBS_WORD_BYTES, parseSize, type Sizes, sizesOf } from "./size.js";
import { unexpected } from "./unexpected.js";

const SUSPENDED_BY_QSIG = "43";

/** OpenPBS's own figures can count file cache. memory_hook.py reports the memory without it as `jobgauge_mem`. */
function usedIn(attributes: Attributes): Sizes {
  const used = sizesIn(attributes, "resources_used.", OPENPBS_WORD_BYTES);
  const needed = attributes.get("resources_used.jobgauge_mem");
  const cacheBytes = needed === undefined ? 0 : Math.max(0, (used.mem ?? 0) - parseSize(needed, OPENPBS_WORD_BYTES));
  return sizesOf((resource) => Math.max(0, (used[resource] ?? 0) - cacheBytes));
}

function jobOf(item: Item): PbsJob {
  const { attributes } = item;
  const job = commonJob(item, "run_count");
  // Unlike Resource_List.select, schedselect has the sizes that the queue and the server filled in.
  job.select = attributes.get("schedselect") ?? attributes.get("Resource_List.select") ?? "";
  if (!isOnNodes(job)) return job;
  if (job.state === "suspended") {
    if (attributes.get("substate") === undefined) throw unexpected("a substate", undefined);
    if (attributes.get("substate") !== SUSPENDED_BY_QSIG) job.state = "preempted";
  }

  // A subjob's Resource_List follows its parent's, which may have been raised since the subjob started.
  const vnodes = parseExecVnode(attributes.get("exec_vnode"));
  const placed = sizesOf((resource) => sumOf(Array.from(vnodes.values(), (sizes) => sizes[resource] ?? 0)));
  job.requested = { ...sizesIn(attributes, "Resource_List.", OPENPBS_WORD_BYTES), ...placed };
  job.used = usedIn(attributes);
  job.hostCount = new Set(attributes.get("exec_host")?.match(/(?<=^|\+)[^/+]+/g) ?? vnodes.keys()).size;
  const weighed = placed.mem ? "mem" : "vmem";
  job.shares = sharesOf(new Map(Array.from(vnodes, ([vnode, sizes]) => [vnode, sizes[weighed] ?? 0])));
  // Where restrict_res_to_release_on_suspend is set, resources_released lists what was released. The rest stays
  // assigned.
  const released = attributes.get("resources_released");
  const isBooked = job.state === "running" || (released !== undefined && !released.includes(":mem="));
  job.bookedBytes = isBooked ? (placed.mem ?? 0) : 0;
  return job;
}

export function parseOpenPbsJobs(text: string): Listing {
  return listingOf(parseJsonListing(text, "Jobs"), jobOf);
}

function nodeOf(attributes: Attributes): Node {
  const adminSuspendedJobs = attributes.get("maintenance_jobs")?.match(/[^\s,]+/g) ?? [];
  const [state] =
    /\b(down|state-unknown|stale|unresolvable|sleep|maintenance)\b/i.exec(attributes.get("state") ?? "") ?? [];
  try {
    // pbsnodes leaves out a size of 0.
    const bytesOf = (name: AttributeName): number => parseSize(attributes.get(name) ?? "0", OPENPBS_WORD_BYTES);
    const totalBytes = bytesOf("resources_available.mem");
    const availableBytes = totalBytes - bytesOf("resources_assigned.mem");
    const obstacle = state === undefined ? null : state === "down" ? "is down" : `is in the state ${state}`;
    return { obstacle, totalBytes, availableBytes, adminSuspendedJobs };
  } catch {
    return { obstacle: "has no size of its own for mem", totalBytes: 0, availableBytes: 0, adminSuspendedJobs };
  }
}

export function parseOpenPbsNodes(text: string): Cluster {
  const nodes = new Map<string, Node>();
  const hosts = new Map<string, number>();
  let largestHostBytes = 0;
  for (const { name, attributes } of parseJsonListing(text, "nodes")) {
    const node = nodeOf(attributes);
    nodes.set(name, node);
    const host = attributes.get("resources_available.host") ?? name;
    const hostBytes = (hosts.get(host) ?? 0) + node.totalBytes;
    hosts.set(host, hostBytes);
    largestHostBytes = Math.max(largestHostBytes, hostBytes);
  }
  return { nodes, largestHostBytes };
}
