// Adds the other nodes to the summary of this one, with a request that fits the fullest.
import { abbreviated } from "../../../base/printable.js";
import { bytesGiven } from "../../advice/evidence.js";
import { highest, type Requester, requestForAll } from "../../advice/for-all.js";
import { withoutOwnFigure } from "../../advice/steps.js";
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

/** A request is spelt for the tasks of this node, and each task of the job gets the same. */
function asHere({ job }: Summary, { name, request, figures, tasks }: Named): Requester {
  const tasksHere = job?.tasksOnNode ?? 1;
  const cpus = (count: number | null): number | null => count && Math.ceil(count / tasks) * tasksHere;
  // Memory that is asked for by the CPU is shared out by the tasks that each node has.
  const bytes = (size: number | null): number | null =>
    size && Math.ceil(job?.asked?.isPerCpu ? (size / tasks) * tasksHere : size);
  return {
    cpus: cpus(figures.cpus),
    request: {
      ...request,
      memoryBytes: bytes(request.memoryBytes),
      leastMemoryBytes: bytes(request.leastMemoryBytes),
      cpus: cpus(request.cpus),
      // The samplers of other nodes may be kept from the GPUs, so none is given up.
      gpus: highest([job?.gpuIds?.length ?? null, request.gpus]),
      reasons: request.reasons.map((reason) => `On ${name}: ${withoutOwnFigure(reason)}`),
    },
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
  const request = heard.length > 0 ? requestForAll(heard.map((node) => asHere(summary, node))) : summary.request;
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
