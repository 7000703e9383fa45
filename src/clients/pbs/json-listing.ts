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
import { ANY_VALUE_NAME, type Item } from "./attributes.js";
import { unexpected } from "./unexpected.js";

/** Matches a line that has a wanted value, or that opens an object. */
const LINE = new RegExp(
  `\\n([ \\t]+)"(?:(${ANY_VALUE_NAME})":(?![ \\t]*\\{\\r?\\n)[ \\t]*([^\\n]*)|([^"\\n]*)":[ \\t]*\\{\\r?(?=\\n))`,
  "g",
);

function textOf(value: string): string {
  const bare = value.trimEnd().replace(/,$/, "");
  if (!bare.startsWith('"')) return bare;
  if (!bare.includes("\\")) return bare.slice(1, -1);
  try {
    return String(JSON.parse(bare));
  } catch {
    return bare.slice(1, -1);
  }
}

/**
 * Yields the jobs or nodes of a section, and none if it is left out. Throws REPLY_INVALID if the text is no listing or
 * is cut off.
 */
export function* parseJsonListing(text: string, section: "Jobs" | "nodes"): Generator<Item> {
  const [, unit] = /^\{\r?\n([ \t]+)"/.exec(text) ?? [];
  if (unit === undefined || !/\n\}\s*$/.test(text.slice(-16))) throw unexpected("a whole JSON listing", text);
  let inSection = false;
  let item: { name: string; attributes: Map<string, string> } | undefined;
  let group: string | undefined;
  for (const [, indent = "", name, value = "", opened] of text.matchAll(LINE)) {
    const depth = indent.length / unit.length;
    if (!inSection) {
      // The wanted section is the last one. Its end is not looked for, so nothing that a job prints can end it early.
      inSection = depth === 1 && opened === section;
    } else if (depth === 2 && opened !== undefined) {
      if (item) yield item;
      item = { name: opened, attributes: new Map() };
    } else if (depth === 3 && opened !== undefined) {
      group = opened;
    } else if (item && name !== undefined && (depth === 3 || depth === 4)) {
      const key = depth === 3 ? name : `${group}.${name}`;
      // What the server says of a job comes before the environment, so the first of two is the true one.
      if (!item.attributes.has(key)) item.attributes.set(key, textOf(value));
    }
  }
  if (item) yield item;
}
