// Lists of node ids (nids), as capmc spells them: 3-5,9,12-14
import { JobgaugeError } from "../../base/errors.js";
import { abbreviated } from "../../base/printable.js";

const MAX_NID = 99_999_999;
export const MAX_NIDS = 1_000_000;

/** A number may have the prefix and the zeros of its host's name: nid00012. */
const RANGE = /^(?:nid)?(\d+)(?:\s*-\s*(?:nid)?(\d+))?$/i;

export function isNid(value: unknown): value is number {
  return typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= MAX_NID;
}

/** Returns the nids in order and each once, because capmc refuses a duplicate. */
export function distinct(nids: Iterable<number>): number[] {
  return [...new Set(nids)].toSorted((a, b) => a - b);
}

export function noNids(): JobgaugeError {
  return new JobgaugeError("BAD_OPTION", "the list of nids is empty, and capmc would take that for every node");
}

/** Returns the nids in order, and each once. Throws BAD_OPTION, also for an empty list. */
export function parseNids(text: string): number[] {
  if (text.trim() === "") throw noNids();
  const nids: number[] = [];
  for (const part of text.split(",").map((each) => each.trim())) {
    const refuse = (expected: string): JobgaugeError =>
      new JobgaugeError("BAD_OPTION", `expected ${expected}, but got "${abbreviated(part, 40)}"`);
    const [, from, to = from] = RANGE.exec(part) ?? [];
    if (from === undefined) throw refuse("nids such as 3-5,9");
    const [first, last] = [Number(from), Number(to)];
    if (!isNid(first) || !isNid(last)) throw refuse(`nids up to ${MAX_NID}`);
    if (last < first) throw refuse("a range from low to high");
    if (nids.length + last - first >= MAX_NIDS) throw refuse(`at most ${MAX_NIDS} nids`);
    for (let nid = first; nid <= last; nid++) nids.push(nid);
  }
  return distinct(nids);
}

export function formatNids(nids: Iterable<number>): string {
  const ranges: [first: number, last: number][] = [];
  for (const nid of distinct(nids)) {
    const open = ranges.at(-1);
    if (open?.[1] === nid - 1) open[1] = nid;
    else ranges.push([nid, nid]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

/** Names nids for a message: "nid 3", or "nids 3-5,9". */
export function nameNids(nids: number[]): string {
  return `${nids.length === 1 ? "nid" : "nids"} ${abbreviated(formatNids(nids), 200)}`;
}

/** Gathers the nids for which `keyOf` is the same. */
export function groupNids<Item extends { nid: number }>(
  items: Iterable<Item>,
  keyOf: (item: Item) => string,
): { key: string; first: Item; nids: number[] }[] {
  const groups = new Map<string, { key: string; first: Item; nids: number[] }>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? { key, first: item, nids: [] };
    groups.set(key, group);
    group.nids.push(item.nid);
  }
  return [...groups.values()];
}
