// The results of a capmc request, node by node. One node's failure never fails the others.
import { JobgaugeError } from "../../base/errors.js";
import { distinct, groupNids, nameNids } from "./nids.js";

export interface NidError {
  nid: number;
  /** capmc's own number for the error, if it gave one. */
  code: number | null;
  message: string;
}

/** Each nid that was asked about is in one list or the other. */
export interface NodeResults<Node> {
  nodes: Node[];
  errors: NidError[];
}

/**
 * Makes a `catch` handler for one request of several. If that request fails as a whole, each of its nids gets the
 * error.
 */
export function failEach(nids: number[]): (error: unknown) => { nodes: []; replies: []; errors: NidError[] } {
  return (error) => {
    if (!(error instanceof JobgaugeError) || error.code === "ABORT_ERR") throw error;
    return { nodes: [], replies: [], errors: nids.map((nid) => ({ nid, code: null, message: error.message })) };
  };
}

export function without(nids: number[], those: { nid: number }[]): number[] {
  const excluded = new Set(those.map(({ nid }) => nid));
  return nids.filter((nid) => !excluded.has(nid));
}

/** Puts each of `nids` in `nodes` or in `errors`, in order. A nid that the reply left out becomes an error. */
export function outcomeOf<Node extends { nid: number }>(
  nids: number[],
  nodes: Node[],
  errors: NidError[],
): NodeResults<Node> {
  const answered = new Map(nodes.map((node) => [node.nid, node]));
  const failed = new Map(errors.map((error) => [error.nid, error]));
  const outcome: NodeResults<Node> = { nodes: [], errors: [] };
  for (const nid of distinct(nids)) {
    const node = failed.has(nid) ? undefined : answered.get(nid);
    if (node) outcome.nodes.push(node);
    else outcome.errors.push(failed.get(nid) ?? { nid, code: null, message: "capmc gave no answer for it" });
  }
  return outcome;
}

/** Reads each node's entry apart, so that one that makes no sense spoils only its own node. */
export function readEntries<Node>(
  entries: { nid: number }[],
  read: (entry: { nid: number }) => Node,
): NodeResults<Node> {
  const outcome: NodeResults<Node> = { nodes: [], errors: [] };
  for (const entry of entries) {
    try {
      outcome.nodes.push(read(entry));
    } catch (error) {
      if (!(error instanceof JobgaugeError)) throw error;
      outcome.errors.push({ nid: entry.nid, code: null, message: error.message });
    }
  }
  return outcome;
}

/** Returns a line for each different error, such as "nids 3-5: Invalid exchange (e=52)". */
export function describeErrors(errors: NidError[]): string[] {
  return groupNids(errors, ({ code, message }) => (code ? `${message} (e=${code})` : message)).map(
    ({ key, nids }) => `${nameNids(nids)}: ${key}`,
  );
}
