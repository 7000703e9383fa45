// What OpenPBS's qstat and pbsnodes print for `-F json`, indented by tabs or by spaces:
//
//   {
//       "Jobs":{
//           "85.node01":{
//               "Job_Name":nan,
//               "Resource_List":{
//                   "mem":"100mb"
//
// Released versions leave unquoted whatever strtod accepts, and do not escape all that they should, so one job can
// make the whole invalid as JSON. It is read by its layout, a line at a time, and every value stays text.
import type { Item } from "./job.js";
import { unexpected } from "./size.js";

const MEMBER = /^"([^"]*)":\s*(.*)$/s;

function textOf(value: string): string {
  const bare = value.replace(/,$/, "");
  if (!bare.startsWith('"')) return bare;
  if (!bare.includes("\\")) return bare.slice(1, -1);
  try {
    return String(JSON.parse(bare));
  } catch {
    return bare.slice(1, -1);
  }
}

/** Each line's depth and its text. The depth is NaN where a value has spilt over from the line before. */
function* linesOf(text: string): Generator<[depth: number, line: string]> {
  const [, unit] = /^\{\r?\n([ \t]+)"/.exec(text) ?? [];
  if (unit === undefined || !/\n\}\s*$/.test(text.slice(-16))) throw unexpected("a whole JSON listing", text);
  for (let start = 0, end = 0; end >= 0; start = end + 1) {
    end = text.indexOf("\n", start);
    let depth = 0;
    for (; text.startsWith(unit, start); start += unit.length) depth++;
    yield [depth > 0 ? depth : Number.NaN, text.slice(start, end < 0 ? undefined : end).trimEnd()];
  }
}

/** Throws REPLY_INVALID if it is no listing or is cut off. A section that is left out is empty. */
export function* parseJsonListing(text: string, section: "Jobs" | "nodes"): Generator<Item> {
  let inSection = false;
  let item: Item | null = null;
  let group: string | null = null;
  for (const [depth, line] of linesOf(text)) {
    // Most of a listing is environment, which is the user's to fill and none of our business.
    if (depth > 3 && (group === null || group === "Variable_List")) continue;
    const [, name, value = ""] = MEMBER.exec(line) ?? [];
    if (name === undefined) continue;
    const opens = value === "{";
    if (depth === 1) {
      // It is the last section, so nothing that a job prints can end it.
      inSection ||= opens && name === section;
    } else if (depth === 2 && inSection && opens) {
      if (item) yield item;
      item = { name, attributes: new Map() };
      group = null;
    } else if (inSection && item && (depth === 3 || depth === 4)) {
      if (depth === 3) group = opens ? name : null;
      const key = depth === 3 ? name : `${group}.${name}`;
      // What the server says of a job comes before the environment, so the first of two is the true one.
      if (!opens && !item.attributes.has(key)) item.attributes.set(key, textOf(value));
    }
  }
  if (item) yield item;
}
