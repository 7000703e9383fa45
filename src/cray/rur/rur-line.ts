// One line of Cray's Resource Utilization Reporting, in any of its three forms.
//
//   spool   energy : 5001 : ['energy_used', 72000]
//   file    uid: 1500, apid: 5001, jobid: 42.sdb, cmdname: ./solver, plugin: energy {"energy_used": 72000}
//   syslog  2024-03-05T10:05:01.204518-06:00 c0-0c0s1n2 RUR 4410 p0-20240301t080000 [RUR@34] uid: 1500, apid: ...
import { abbreviated } from "../../base/printable.js";
import { type Literal, parseLiteral } from "./literal.js";

export interface RurRecord {
  /** The record's line in the file, from 1. */
  line: number;
  plugin: string;
  apid: number;
  /** The job's id. It is null in the spool form, and outside a batch job. */
  jobId: string | null;
  uid: number | null;
  command: string | null;
  /** The plugin's keys and values, or its text if it is an unknown plugin that has none. */
  data: { [key: string]: Literal } | string;
}

const SPOOL = /^([\w.-]+)\s+:\s+(\d{1,15})\s+:\s*/;
const HEADER = /(?:^|\s)uid: (\d{1,10}), apid: (\d{1,15}), jobid: ([^\s,]*), cmdname: /;
const NAMED_PLUGIN = / plugin: ([\w.-]+)\s*/y;
/** Some releases leave out the word "plugin:". */
const BARE_PLUGIN = / ([\w.-]+) (?=[[{(]|APP_START )/;
const TIMESTAMP = /^APP_START (\S+) APP_STOP (\S+)$/;
const KEYED_PLUGINS = new Set(["energy", "taskstats", "memory"]);

function keysAndValues(payload: string): { [key: string]: Literal } {
  const value = parseLiteral(payload);
  if (typeof value !== "object" || value === null) throw new SyntaxError("expected a list or a dict");
  if (!Array.isArray(value)) return value;
  const data: { [key: string]: Literal } = {};
  for (let at = 0; at < value.length; at += 2) {
    const [key, item] = [value[at], value[at + 1]];
    if (typeof key !== "string" || key === "__proto__" || item === undefined) {
      throw new SyntaxError("expected a list of keys and values in turn");
    }
    data[key] = item;
  }
  return data;
}

function dataOf(plugin: string, payload: string): RurRecord["data"] {
  if (plugin === "timestamp") {
    const [, start, stop] = TIMESTAMP.exec(payload) ?? [];
    if (start === undefined || stop === undefined) throw new SyntaxError("expected APP_START and APP_STOP with times");
    return { APP_START: start, APP_STOP: stop };
  }
  if (KEYED_PLUGINS.has(plugin)) return keysAndValues(payload);
  try {
    return /^[[{(]/.test(payload) ? keysAndValues(payload) : payload;
  } catch {
    return payload;
  }
}

/** Parses a line that has been trimmed. Throws a SyntaxError that says what is wrong. */
export function parseRurLine(text: string, line: number): RurRecord {
  const spool = SPOOL.exec(text);
  if (spool) {
    const [start, plugin = "", apid] = spool;
    const data = dataOf(plugin, text.slice(start.length));
    return { line, plugin, apid: Number(apid), jobId: null, uid: null, command: null, data };
  }

  const header = HEADER.exec(text);
  if (!header) throw new SyntaxError(`expected a RUR record, but found "${abbreviated(text, 40)}"`);
  const [start, uid, apid, jobId = ""] = header;
  const rest = text.slice(header.index + start.length);
  // The last "plugin:" is the true one, because a user chooses the command's name, and could put one in it.
  const namedAt = rest.lastIndexOf(" plugin: ");
  NAMED_PLUGIN.lastIndex = namedAt;
  const found = (namedAt < 0 ? BARE_PLUGIN : NAMED_PLUGIN).exec(rest);
  if (!found) throw new SyntaxError("expected a plugin after the command");
  const [introduction, plugin = ""] = found;
  return {
    line,
    plugin,
    apid: Number(apid),
    jobId: jobId === "0" || jobId === "" ? null : jobId,
    uid: Number(uid),
    command: rest.slice(0, rest.charAt(found.index - 1) === "," ? found.index - 1 : found.index),
    data: dataOf(plugin, rest.slice(found.index + introduction.length)),
  };
}
