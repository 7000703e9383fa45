import { forEachRun, type Query, summaryOf } from "../agent/history/catalog.js";
import type { NodeRecord } from "../agent/history/job-runs.js";
import { reasonOf } from "../base/errors.js";
import { printable } from "../base/printable.js";
import type { Sink } from "./files.js";

/** Reads jobs from the agent's history. A job of several nodes counts once, by the node that needed most. */
export async function readHistory(stateDir: string, query: Query, sink: Sink): Promise<void> {
  const records: NodeRecord[] = [];
  await forEachRun(
    stateDir,
    query,
    (problem) => sink.warn(printable(problem)),
    ({ leading, overall: { name, state, timeLimitSeconds } }) =>
      records.push({ ...leading, row: { ...leading.row, name, state, timeLimitSeconds } }),
  );
  for (const record of records) {
    // Not every node may have heard from the scheduler.
    const { id, name, state, timeLimitSeconds } = record.row;
    const place = printable(`job ${id} on ${record.host}`);
    const summary = await summaryOf(stateDir, record).catch((error: unknown) =>
      sink.warn(`skipped ${place}: ${printable(reasonOf(error))}`),
    );
    if (summary) sink.add({ ...summary, job: summary.job && { ...summary.job, name, state, timeLimitSeconds } }, place);
  }
}
