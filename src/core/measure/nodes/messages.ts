// What `run` and the samplers on its job's other nodes say to each other.
//
// The samplers share one stream, on which only short lines stay whole. So a report is sent in pieces:
//
//   jobgauge-node INDEX more BASE64
//   jobgauge-node INDEX last BASE64
//
// The first report says that sampling has begun. `run` says one thing, a line of JSON, when its command has ended.
import type { Channels } from "../../../base/addon/batch-types.js";
import { cpuSeconds } from "../../sampling/span.js";
import type { Exit, JobNode, Rank, Request, Summary } from "../../sampling/summary.js";
import type { ScriptFacts } from "../../schedulers/scheduler.js";

export interface NodeReport {
  figures: Omit<JobNode, "name">;
  ranks: Rank[];
  request: Request;
  /** How many of the job's tasks the node has. */
  tasks: number;
}

/** Only `run` sees what the job's scripts demand of its request and, on a login node, what srun does. */
export interface Demands {
  ofScripts: ScriptFacts;
  ofSteps: Channels;
}

export interface Farewell extends Partial<Demands> {
  exit: Exit | null;
  /** The indices of the nodes that had not begun to sample when the command did. */
  late: number[];
}

const PIECE_LENGTH = 900;
const LINE = /^jobgauge-node (\d+) (more|last) (\S+)$/;

export function reportOf(summary: Summary): NodeReport {
  const { complete, cpus, memory, oom, outlineBytes, ranks, request, job } = summary;
  const { peakNeededBytes } = memory;
  return {
    figures: {
      complete,
      cpus,
      cpuSeconds: cpuSeconds(summary),
      peakNeededBytes,
      oomKills: oom?.kills ?? null,
      outlineBytes,
    },
    ranks: ranks ?? [],
    request,
    tasks: job?.tasksOnNode ?? 1,
  };
}

export function linesOf(index: number, report: NodeReport): string[] {
  const text = Buffer.from(JSON.stringify(report)).toString("base64");
  const pieces = text.match(new RegExp(`.{1,${PIECE_LENGTH}}`, "g")) ?? [];
  return pieces.map((piece, at) => `jobgauge-node ${index} ${at < pieces.length - 1 ? "more" : "last"} ${piece}\n`);
}

/** Keeps the latest whole report of each node. Other lines, such as a site's prolog may print, are passed over. */
export class ReportReader {
  readonly reports = new Map<number, NodeReport>();
  readonly #pieces = new Map<number, string>();
  #unread = "";

  add(text: string): void {
    const lines = (this.#unread + text).split("\n");
    this.#unread = lines.pop() ?? "";
    for (const line of lines) {
      const [, digits, kind, piece] = LINE.exec(line) ?? [];
      if (digits === undefined) continue;
      const index = Number(digits);
      const whole = (this.#pieces.get(index) ?? "") + piece;
      this.#pieces.set(index, kind === "more" ? whole : "");
      try {
        if (kind === "last") this.reports.set(index, JSON.parse(Buffer.from(whole, "base64").toString()));
      } catch {
        // A piece was lost, and the report before this one stands.
      }
    }
  }
}
