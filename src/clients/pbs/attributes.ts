// The attributes of jobs and nodes that jobgauge reads. Most of a listing is others, which the parsers pass over.

const NAMES = [
  ...(["Job_Id", "Job_Name", "Job_Owner", "Mail_Users", "Rerunable", "Hold_Types", "job_state", "substate"] as const),
  ...(["run_count", "start_count", "exec_host", "exec_vnode", "schedselect", "resources_released"] as const),
  ...(["queue", "state", "maintenance_jobs", "Account_Name", "Exit_status", "exit_status"] as const),
];
type Group = "Resource_List" | "resources_used" | "resources_available" | "resources_assigned";
const MEMBERS = [
  "mem",
  "vmem",
  "pmem",
  "pvmem",
  "select",
  "place",
  "nodes",
  "walltime",
  "host",
  "ncpus",
  "jobgauge_mem",
] as const;

export type AttributeName = (typeof NAMES)[number] | `${Group}.${(typeof MEMBERS)[number]}`;

export interface Attributes {
  get(name: AttributeName): string | undefined;
}

/** One job or node of a listing, or what kept it from being read. */
export interface Item {
  name: string;
  attributes: Attributes;
  problem?: string;
}

/** A regular expression's alternatives, which match the last part of any `AttributeName`. */
export const ANY_VALUE_NAME = [...NAMES, ...MEMBERS].join("|");
