// The commands of `jobgauge cray` that act on nodes.
import type { Command } from "commander";
import { parsedBy, withExamples } from "../../base/command-line/arguments.js";
import { type Console, print } from "../../base/command-line/console.js";
import { toJson } from "../../base/printable.js";
import { time, wholeNumber } from "../../base/settings/kinds.js";
import { MINUTE_MS, spellMilliseconds } from "../../base/units.js";
import { alignColumns } from "../../core/report/terminal.js";
import { type CapChange, describeCaps, MAX_WATTS, readCaps } from "../capmc/caps.js";
import { readCounters, totalOf } from "../capmc/counters.js";
import { MAX_WAIT_MS, readStates, switchNodes } from "../capmc/node-power.js";
import { ramp } from "../capmc/ramp.js";
import { capByHand, uncapByHand } from "../manual-caps.js";
import { CRAY_SETTINGS, defaultCapsDir, RAMP_SETTINGS } from "../settings.js";
import { acting, complainOf, type NodeCommand, nodeCommand, show, withVnodes } from "./request.js";

const DEFAULT_WAIT_MS = 15 * MINUTE_MS;

const CAP_FLAGS = { stateDir: CRAY_SETTINGS.stateDir };

const WATTS = wholeNumber(0, MAX_WATTS, "a whole number of watts, or 0 for no cap");
const watts = parsedBy((text) => WATTS.read(text.replace(/w\s*$/i, "")));

const capsDirOf = ({ settings }: NodeCommand): string => settings.stateDir ?? defaultCapsDir();

/** Words a result as what would happen, if this is a dry run. */
const would = ({ capmc }: NodeCommand, text: string): string => (capmc.dryRun ? `would be ${text}` : text);

const describeChange = (request: NodeCommand) => (node: CapChange) =>
  `${would(request, describeCaps(node))} (${request.capmc.dryRun ? "is" : "was"} ${describeCaps(node.earlier)})`;

function energy(console: Console): Command {
  const command = nodeCommand("energy", "read the nodes' counts of joules", console);
  return acting(withExamples(command, "jobgauge cray energy --nids 12-14 --json"), {}, console, async (request) => {
    const counters = await readCounters(request.capmc, request.nids);
    const { joules, nodes, missing, errors } = totalOf(counters);
    const rows = nodes.map(({ nid, joules, time }) => [
      `${nid}`,
      `${joules}`,
      time ?? "",
      request.vnodesOf.get(nid)?.join(",") ?? "",
    ]);
    const total = ["all", `${joules ?? "unavailable"}`, missing.length > 0 && joules !== null ? "partial" : "", ""];
    const lines = request.json
      ? [toJson({ joules, nodes: nodes.map((node) => withVnodes(request, node)), missing })]
      : alignColumns([["nid", "joules", "sampled", ""], ...rows, total]);
    print(console.out, `${lines.join("\n")}\n`);
    complainOf(request, errors);
  });
}

function status(console: Console): Command {
  const command = nodeCommand("status", "say which nodes are ready, off and so on", console);
  return acting(withExamples(command, "jobgauge cray status --vnodes node01,node02"), {}, console, async (request) =>
    show(request, await readStates(request.capmc, request.nids), ({ state }) => state),
  );
}

function cap(console: Console): Command {
  const command = nodeCommand(
    "cap",
    "set the nodes' power caps, or with neither --node nor --accel, show them",
    console,
  )
    .option("--node <watts>", "for the whole node; 0 is no cap", watts)
    .option("--accel <watts>", "for its accelerator", watts);
  withExamples(command, "jobgauge cray cap --nids 12-14 --node 300", "jobgauge cray cap --nids 12-14");
  return acting(command, CAP_FLAGS, console, async (request) => {
    const { capmc, nids } = request;
    const { node = null, accel = null } = command.opts<{ node?: number; accel?: number }>();
    if (node === null && accel === null) return show(request, await readCaps(capmc, nids), describeCaps);
    const wanted = { nodeWatts: node, accelWatts: accel };
    return show(request, await capByHand(capmc, capsDirOf(request), nids, wanted), describeChange(request));
  });
}

function uncap(console: Console): Command {
  const command = nodeCommand("uncap", "put back what `cap` changed, and leave every other cap", console);
  return acting(withExamples(command, "jobgauge cray uncap --nids 12-14"), CAP_FLAGS, console, async (request) =>
    show(request, await uncapByHand(request.capmc, capsDirOf(request), request.nids), describeChange(request)),
  );
}

function power(way: "on" | "off", console: Console): Command {
  const command = nodeCommand(way, `switch nodes ${way}`, console).option(
    "--wait [time]",
    `wait until they are ${way === "on" ? "ready" : "off"}, for up to this long (default: ${spellMilliseconds(DEFAULT_WAIT_MS)})`,
    parsedBy(time(0, MAX_WAIT_MS).read),
  );
  return acting(withExamples(command, `jobgauge cray ${way} --nids 12-14 --wait`), {}, console, async (request) => {
    const { wait = null } = command.opts<{ wait?: number | true }>();
    const outcome = await switchNodes(request.capmc, request.nids, way, wait === true ? DEFAULT_WAIT_MS : wait);
    show(request, outcome, ({ state }) => would(request, state));
  });
}

function ramping(way: "down" | "up", console: Console): Command {
  const description = `take nodes ${way === "down" ? "into" : "back from"} deep sleep, a step at a time`;
  const command = nodeCommand(`ramp-${way}`, description, console);
  withExamples(command, `jobgauge cray ramp-${way} --nids 12-14 --pause 2s-5s`);
  return acting(command, RAMP_SETTINGS, console, async (request) => {
    const outcome = await ramp(request.capmc, request.nids, way, request.settings);
    show(request, outcome, ({ limits }) => would(request, `taken through limits ${limits.join(", ")}`));
  });
}

export function defineNodeCommands(console: Console): Command[] {
  return [
    ...[energy, status, cap, uncap].map((define) => define(console)),
    ...(["on", "off"] as const).map((way) => power(way, console)),
    ...(["down", "up"] as const).map((way) => ramping(way, console)),
  ];
}
