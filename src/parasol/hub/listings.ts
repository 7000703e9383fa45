// What `parasol -extended list jobs`, `status` and `list sick` print. Lines that are not understood are ignored.

export interface ListedJob {
  hubId: number;
  /** The node that runs the job, or null while it is queued. */
  host: string | null;
  command: string;
  /** The path of the results file, which names the queue that the job is in. */
  batch: string;
}

/**
 *     11   localhost  nobody     2026/12/25 05:14:47 sleep 24 /data/run/b.results
 *     12   none       nobody     2026/12/25 05:14:47 sleep 25 /data/run/b.results
 *
 * The time is no use: it is in the hub's zone, and starts again when the hub does.
 */
export function parseJobs(text: string): ListedJob[] {
  return Array.from(
    text.matchAll(/^(\d+) +(\S+) +\S+ +\d{4}\/\d\d\/\d\d \d\d:\d\d:\d\d (.*) (\S+)$/gm),
    ([, hubId, host = "", command = "", batch = ""]) => ({
      hubId: Number(hubId),
      host: host === "none" ? null : host,
      command,
      batch,
    }),
  );
}

export interface HubStatus {
  /** How many jobs are running or queued, for all users. */
  jobs: number;
  /** How many nodes are dead, or sick for every batch. */
  unusableNodes: number;
  upSeconds: number;
}

/** Parses lines such as `Jobs running:  4`. Returns null if a line that is needed is missing. */
export function parseStatus(text: string): HubStatus | null {
  const fields = new Map(Array.from(text.matchAll(/^(.+): +([\d.]+)$/gm), ([, name, value]) => [name, value]));
  const field = (name: string): number => Number(fields.get(name));
  const status = {
    jobs: field("Jobs running") + field("Jobs waiting"),
    unusableNodes: field("Nodes dead") + field("Nodes sick?"),
    upSeconds: Math.round(field("Days up") * 86_400),
  };
  return Object.values(status).some(Number.isNaN) ? null : status;
}

/** Parses `list sick`, which prints a host on each line and then `Strength of evidence: 1 users`. */
export function parseSickHosts(text: string): string[] {
  return text.match(/^\S+$/gm) ?? [];
}
