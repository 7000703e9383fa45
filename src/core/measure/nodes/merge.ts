// Adds the other nodes to the summary of this one, with a request that fits the fullest.
import { abbreviated } from "../../../base/printable.js";
import { bytesGiven } from "../../advice/evidence.js";
import type { JobNode, Request, Summary } from "../../sampling/summary.js";
import { type NodeReport, reportOf } from "./messages.js";
import type { Gathered } from "./other-nodes.js";

type Named = NodeReport & { name: string };

const MISSING: Omit<JobNode, "name"> = {
  complete: false,
  cpus: null,
  cpuSeconds: null,
  peakNeededBytes: null,
  oomKills: null,
  outlineBytes: [],
};

function highest(values: (number | null)[]): number | null {
  return values.reduce((a, b) => (a === null || b === null ? (a ?? b) : Math.max(a, b)), null);
}

/** Only a node that has asked for more CPUs than it had has asked for the memory to go with them. */
function cpusPerTaskFor(nodes: Named[]): number | null {
  const perTask = (cpus: number | null, { tasks }: Named): number | null => cpus && Math.ceil(cpus / tasks);
  const wanted = nodes.map((node) => perTask(node.request.cpus, node));
  const covered = nodes.map((node) => highest([perTask(node.request.cpus, node), perTask(node.figures.cpus, node)]));
  const most = highest(wanted);
  return most && Math.min(most, ...covered.map((cpus) => cpus ?? most));
}

/** A request is spelt for the tasks of this node, and each task of the job gets the same. */
function requestFor({ job }: Summary, heard: Named[]): Request | null {
  const tasksHere = job?.tasksOnNode ?? 1;
  const cpusPerTask = cpusPerTaskFor(heard);
  // Memory that is asked for by the CPU is shared out by the tasks that each node has.
  const asHere = (bytes: number | null, { tasks }: Named): number | null =>
    bytes && Math.ceil(job?.asked?.isPerCpu ? (bytes / tasks) * tasksHere : bytes);
  const bytesOf = (node: Named): number => asHere(node.request.memoryBytes, node) ?? 0;
  const [fullest] = heard.toSorted((a, b) => bytesOf(b) - bytesOf(a));
  if (!fullest) return null;
  const doubtful = heard.find(({ request }) => request.guess);
  const telling = fullest.request.guess ? [fullest] : [fullest, ...(doubtful ? [doubtful] : [])];
  return {
    memoryBytes: bytesOf(fullest),
    leastMemoryBytes: doubtful ? null : highest(heard.map((node) => asHere(node.request.leastMemoryBytes, node))),
    cpus: cpusPerTask && cpusPerTask * tasksHere,
    timeSeconds: highest(heard.map(({ request }) => request.timeSeconds)),
    // The samplers of other nodes may be kept from the GPUs, so none is given up.
    gpus: highest([job?.gpuIds?.length ?? null, ...heard.map(({ request }) => request.gpus)]),
    gpuMemoryBytes: highest(heard.map(({ request }) => request.gpuMemoryBytes)),
    marginBytes: fullest.request.marginBytes,
    guess: doubtful !== undefined,
    reasons: telling.flatMap(({ name, request }) => request.reasons.map((reason) => `On ${name}: ${reason}`)),
  };
}

/** What was not seen may have needed all that the job had. */
function doubted(summary: Summary, request: Request, missing: string[], problem: string): Request {
  const which = missing.length > 0 ? abbreviated(missing.join(", "), 200) : "the job's other nodes";
  const reason = `There are no figures from ${which}: ${abbreviated(problem, 200) || "nothing was heard"}.`;
  const isInJob = summary.source.scope === "job";
  const givenBytes = isInJob ? bytesGiven(summary) : 0;
  return {
    ...request,
    memoryBytes: givenBytes > 0 ? Math.max(request.memoryBytes ?? 0, givenBytes) : null,
    leastMemoryBytes: null,
    cpus: isInJob ? highest([request.cpus, summary.cpus]) : null,
    guess: true,
    reasons: [reason, ...request.reasons],
  };
}

export function withNodes(summary: Summary, { nodes: names, here, reports, problem }: Gathered): Summary {
  const all = names.map((name, index) => ({ name, report: index === here ? reportOf(summary) : reports.get(index) }));
  const heard = all.flatMap(({ name, report }) => (report ? { ...report, name } : []));
  const missing = all.flatMap(({ name, report }) => (report ? [] : name));
  const request = requestFor(summary, heard) ?? summary.request;
  const ranks = heard
    .flatMap((node) => node.ranks.map((rank) => ({ ...rank, node: node.name })))
    .toSorted((a, b) => (a.step ?? -1) - (b.step ?? -1) || a.rank - b.rank);
  return {
    ...summary,
    ...(names.length > 0 && {
      ranks,
      jobNodes: all.map(({ name, report }) => ({ name, ...(report?.figures ?? MISSING) })),
    }),
    request: names.length > 0 && missing.length === 0 ? request : doubted(summary, request, missing, problem),
  };
}
