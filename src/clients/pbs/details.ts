// What qstat says of a job for its record: whose it is, what it asked for and how it ended.
import type { JobState } from "../../core/sampling/summary.js";
import { resourceListIn, timeLimitIn } from "../../core/schedulers/qstat.js";
import type { Item } from "./attributes.js";
import { checkedOutput, isOutage, type Runner } from "./commands.js";
import { commonJob, isJobId, sizesIn } from "./job.js";
import { parseJsonListing } from "./json-listing.js";
import { parseExecHost, sumOf } from "./placement.js";
import { tasksIn } from "./select.js";
import type { PbsDetails } from "./server.js";
import { OPENPBS_WORD_BYTES, TORQUE_WORD_BYTES } from "./size.js";
import { parseXmlListing } from "./xml-listing.js";

/** A job that a signal ended has 256 added to the signal's number. qdel sends SIGTERM, and then SIGKILL. */
const BY_STATUS = { "0": "completed", "265": "cancelled", "271": "cancelled" } as const;
const OPENPBS_ENDINGS = new Map<string, JobState>(
  Object.entries({
    ...BY_STATUS,
    "-26": "out-of-memory",
    "-27": "out-of-memory",
    "-28": "timed-out",
    "-29": "timed-out",
  } as const),
);
const TORQUE_ENDINGS = new Map<string, JobState>(
  Object.entries({ ...BY_STATUS, "-10": "out-of-memory", "-11": "timed-out", "-12": "timed-out" } as const),
);
const NO_HISTORY = /not configured to maintain job history/i;

function detailsOf(item: Item, isTorque: boolean): PbsDetails {
  const { attributes } = item;
  const { name, owner, state, run } = commonJob(item, isTorque ? "start_count" : "run_count");
  const hosts = attributes.get("exec_host");
  const wordBytes = isTorque ? TORQUE_WORD_BYTES : OPENPBS_WORD_BYTES;
  const slots = isTorque && hosts !== undefined ? sumOf(parseExecHost(hosts).values()) : 0;
  const { mem: wholeBytes = 0 } = sizesIn(attributes, "Resource_List.", wordBytes);
  const { mem: slotBytes = 0 } = sizesIn(attributes, "Resource_List.p", wordBytes);
  const status = attributes.get(isTorque ? "exit_status" : "Exit_status");
  const ending =
    status === undefined ? "cancelled" : ((isTorque ? TORQUE_ENDINGS : OPENPBS_ENDINGS).get(status) ?? "failed");
  return {
    name,
    owner,
    account: attributes.get("Account_Name") ?? null,
    state,
    ending: state === "queued" ? "requeued" : state === "over" ? ending : null,
    run,
    hostCount: new Set(hosts?.match(/(?<=^|\+)[^/+]+/g) ?? [""]).size,
    tasks: tasksIn(attributes.get("schedselect") ?? ""),
    cpus: slots || Number(attributes.get("Resource_List.ncpus")) || null,
    memoryBytes: Math.max(wholeBytes, slotBytes * slots) || null,
    timeLimitSeconds: timeLimitIn(attributes),
    resourceList: resourceListIn(attributes),
  };
}

/** A job that is odd, or that another's variables have made appear twice, is left out. */
function detailsById(ids: string[], items: Item[], isTorque: boolean): Map<string, PbsDetails> {
  const details = new Map<string, PbsDetails>();
  for (const id of ids) {
    const [item, twin] = items.filter(({ name }) => name.split(".")[0] === id.split(".")[0]);
    try {
      if (item && !twin && item.problem === undefined) details.set(id, detailsOf(item, isTorque));
    } catch {
      // One user's odd job must not hide the others.
    }
  }
  return details;
}

/** qstat fails if one of the jobs is unknown, and still lists the rest. */
async function listingOf(run: Runner, args: string[]): Promise<string> {
  const result = await run("qstat", args);
  try {
    return checkedOutput("qstat", args, result);
  } catch (error) {
    if (isOutage(error) || !/unknown job id|job has finished/i.test(result.stderr)) throw error;
    return result.stdout;
  }
}

export async function describeTorqueJobs(run: Runner, ids: string[]): Promise<Map<string, PbsDetails>> {
  return detailsById(ids, [...parseXmlListing(await listingOf(run, ["-x", ...ids.filter(isJobId)]))], true);
}

/** Only a server with job_history_enable knows a job that has ended. */
export async function describeOpenPbsJobs(run: Runner, ids: string[]): Promise<Map<string, PbsDetails>> {
  const args = ["-f", "-F", "json", ...ids.filter(isJobId)];
  const withHistory: Runner = async (command) => {
    const result = await run(command, ["-x", ...args]);
    return NO_HISTORY.test(result.stderr) ? run(command, args) : result;
  };
  const text = await listingOf(withHistory, args);
  return detailsById(ids, text.trim() === "" ? [] : [...parseJsonListing(text, "Jobs")], false);
}
