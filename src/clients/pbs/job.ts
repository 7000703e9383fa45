// The attributes that both kinds of qstat print alike.
import { JobgaugeError, messageOf } from "../../base/errors.js";
import type { Attributes, Item } from "./attributes.js";
import type { JobState, Listing, PbsJob } from "./server.js";
import { parseSize, type Sizes, sizesOf } from "./size.js";
import { unexpected } from "./unexpected.js";

/** Matches 12.server, the array 12[].server, or its subjob 12[3].server. No such id can be read as an option. */
const JOB_ID = /^\d{1,20}(\[\d{0,10}\]|-\d{1,10})?(\.[\w.:@-]{1,255})?$/;

const STATES = new Map<string | undefined, JobState>([
  ["R", "running"],
  ["U", "running"],
  ["S", "suspended"],
  ["E", "leaving"],
  ...["Q", "H", "W", "T", "B"].map((letter) => [letter, "queued"] as const),
  ...["C", "F", "X", "M"].map((letter) => [letter, "over"] as const),
]);

const RERUN_SUBSTATES = /^6[0-3]$/;

export function isJobId(id: string): boolean {
  return JOB_ID.test(id);
}

export function isOnNodes({ state }: PbsJob): boolean {
  return state === "running" || state === "suspended" || state === "preempted";
}

export function sizesIn(
  attributes: Attributes,
  prefix: "Resource_List." | "Resource_List.p" | "resources_used.",
  wordBytes: number,
): Sizes {
  return sizesOf((resource) => {
    const text = attributes.get(`${prefix}${resource}`);
    return text === undefined ? null : parseSize(text, wordBytes);
  });
}

/** Reads what both kinds of server print alike. The caller fills in the job's sizes and nodes. */
export function commonJob({ name: id, attributes }: Item, runCountName: "run_count" | "start_count"): PbsJob {
  let state = STATES.get(attributes.get("job_state"));
  if (state === undefined) throw unexpected("a job_state such as R", attributes.get("job_state"));
  if ((state === "running" || state === "suspended") && RERUN_SUBSTATES.test(attributes.get("substate") ?? "")) {
    state = "leaving";
  }
  // Torque shows an array as running, but only its subjobs are anywhere.
  if (id.includes("[]") && state !== "over") state = "queued";
  const run = attributes.get(runCountName) ?? "0";
  if (!/^\d{1,15}$/.test(run)) throw unexpected(`a number for ${runCountName}`, run);
  return {
    id,
    name: attributes.get("Job_Name") ?? "",
    owner: attributes.get("Job_Owner")?.split("@")[0] ?? "",
    queue: attributes.get("queue") ?? "",
    mailUsers: attributes.get("Mail_Users")?.slice(0, 1024).split(",") ?? [],
    state,
    run: Number(run),
    rerunnable: attributes.get("Rerunable") === "True",
    hasSystemHold: attributes.get("Hold_Types")?.includes("s") ?? false,
    walltime: attributes.get("resources_used.walltime") ?? "",
    requested: {},
    used: {},
    hostCount: 0,
    shares: new Map(),
    bookedBytes: 0,
    select: "",
  };
}

/** Reads each job of a listing. A job that cannot be read goes in `odd`, and does not hide the others. */
export function listingOf(items: Iterable<Item>, jobOf: (item: Item) => PbsJob): Listing {
  const listing: Listing = { jobs: [], odd: [] };
  for (const item of items) {
    const id = JOB_ID.test(item.name) ? item.name : null;
    try {
      if (item.problem !== undefined) throw new Error(item.problem);
      if (id === null) throw unexpected("a job id", item.name);
      listing.jobs.push(jobOf(item));
    } catch (error) {
      const state = STATES.get(item.attributes.get("job_state")) ?? "suspended";
      listing.odd.push({ id, maybeSuspended: state === "suspended", problem: messageOf(error) });
    }
  }
  return listing;
}

/** Asks `list` for one job. Throws REPLY_INVALID, or as `list` does. */
export async function oneJob(id: string, list: () => Promise<Listing>): Promise<PbsJob> {
  if (!JOB_ID.test(id)) throw unexpected("a job id such as 12.server", id);
  const { jobs, odd } = await list();
  const job = jobs.find((listed) => listed.id.split(".")[0] === id.split(".")[0]);
  if (job) return job;
  throw new JobgaugeError("REPLY_INVALID", `qstat of ${id}: ${odd[0]?.problem ?? "the job is not listed"}`);
}
