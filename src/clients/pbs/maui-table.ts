// Maui's `diagnose -n`. Memory is available:configured, in MiB. Moab's `mdiag -n` begins with the same four columns.
//
//   Name                    State  Procs     Memory         Disk          Swap      Speed  Opsys ...
//
//   node01                Running  13:16   15810:24102       1:1       23603:24102   1.00  linux ...
//   -----                     ---  13:16   15810:24102       1:1       23603:24102
import { MiB } from "../../base/units.js";
import type { Node } from "./server.js";
import { unexpected } from "./unexpected.js";

/** The table cuts a node's name to this many characters. */
export const NAME_WIDTH = 20;

const HEADER = /^Name +State +Procs +Memory\b/m;
const ROW = /^(\w\S*) +(\w+) +-?\d+:\d+ +(-?\d{1,9}):(\d{1,9})\s/gm;

/** Throws REPLY_INVALID. */
export function parseMauiTable(text: string): [name: string, node: Node][] {
  if (!HEADER.test(text)) throw unexpected("a table of nodes with the columns Name, State, Procs and Memory", text);
  return Array.from(text.matchAll(ROW), ([, name = "", state = "", available, total]) => [
    name,
    {
      obstacle: /^(down|none|unknown)$/i.test(state) ? "is down" : null,
      totalBytes: Number(total) * MiB,
      availableBytes: Number(available) * MiB,
      adminSuspendedJobs: [],
    },
  ]);
}
