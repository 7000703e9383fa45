// What the commands that act on nodes share: naming the nodes, reaching capmc, and printing what came of it.
import { type Command, Option } from "commander";
import { newCommand, parsedBy } from "../../base/command-line/arguments.js";
import { type Console, complain, print } from "../../base/command-line/console.js";
import { printable, toJson } from "../../base/printable.js";
import { addFlagsAndConfig, readSettings } from "../../base/settings/config-file.js";
import type { SettingsTable } from "../../base/settings/setting.js";
import { alignColumns } from "../../core/report/terminal.js";
import { type Capmc, capmcRunner } from "../capmc/capmc.js";
import { distinct, formatNids, groupNids, parseNids } from "../capmc/nids.js";
import { describeErrors, type NidError, type NodeResults } from "../capmc/outcome.js";
import { nidsOfVnodes, parseVnodeNames } from "../capmc/vnodes.js";
import { CAPMC_SETTINGS, CRAY_SETTINGS, type CraySettings } from "../settings.js";

interface Flags {
  nids?: number[];
  vnodes?: string[];
  dryRun?: boolean;
  json?: boolean;
}

export interface NodeCommand {
  capmc: Capmc;
  settings: CraySettings;
  nids: number[];
  /** The vnodes of each nid. The map is empty unless the nodes were named by vnode. */
  vnodesOf: Map<number, string[]>;
  json: boolean;
  console: Console;
}

export function nodeCommand(name: string, description: string, console: Console): Command {
  return newCommand(name, console)
    .description(description)
    .addOption(
      new Option("--nids <list>", "the nodes, such as 3-5,9").argParser(parsedBy(parseNids)).conflicts("vnodes"),
    )
    .option("--vnodes <list>", "the nodes, by their names in PBS", parsedBy(parseVnodeNames));
}

/** Makes `act` the command's action. Adds the flags that every node command has, and the flags of `ownSettings`. */
export function acting(
  command: Command,
  ownSettings: SettingsTable,
  console: Console,
  act: (request: NodeCommand) => Promise<void>,
): Command {
  command.option("--dry-run", "say what would be changed, and change nothing").option("--json", "print JSON");
  return addFlagsAndConfig(command, ownSettings, CAPMC_SETTINGS).action(
    async ({ nids, vnodes, dryRun, json = false }: Flags) => {
      if (!nids && !vnodes) command.error("say which nodes, with --nids or --vnodes");
      const settings = readSettings(command, CRAY_SETTINGS)(CRAY_SETTINGS);
      const vnodesOf = new Map<number, string[]>();
      for (const [name, nid] of vnodes ? await nidsOfVnodes(vnodes, settings.pbsnodes, settings.timeoutMs) : []) {
        vnodesOf.set(nid, [...(vnodesOf.get(nid) ?? []), name]);
      }
      const onDryRun = dryRun ? (line: string) => print(json ? console.error : console.out, `${line}\n`) : undefined;
      const capmc = { run: capmcRunner(settings), tries: settings.tries, dryRun, onDryRun };
      await act({ capmc, settings, nids: nids ?? distinct(vnodesOf.keys()), vnodesOf, json, console });
    },
  );
}

export function withVnodes<Node extends { nid: number }>({ vnodesOf }: NodeCommand, node: Node): Node {
  return vnodesOf.size > 0 ? { ...node, vnodes: vnodesOf.get(node.nid) } : node;
}

export function complainOf({ console }: NodeCommand, errors: NidError[]): void {
  for (const line of describeErrors(errors)) complain(console, line);
  if (errors.length > 0) process.exitCode = 1;
}

/** Prints a line of JSON for each nid, or a line of text for each different thing that `describe` says. */
export function show<Node extends { nid: number }>(
  request: NodeCommand,
  { nodes, errors }: NodeResults<Node>,
  describe: (node: Node) => string,
): void {
  const { vnodesOf, json, console, capmc } = request;
  const namesOf = (nids: number[]): string =>
    vnodesOf.size > 0 ? nids.flatMap((nid) => vnodesOf.get(nid) ?? []).join(",") : formatNids(nids);
  const items = [...nodes, ...errors.map(({ nid, ...error }) => ({ nid, error }))].toSorted((a, b) => a.nid - b.nid);
  const lines = json
    ? items.map((item) => toJson({ ...withVnodes(request, item), ...(capmc.dryRun && { dryRun: true }) }))
    : alignColumns(groupNids(nodes, describe).map(({ key, nids }) => [printable(key), namesOf(nids)]));
  print(console.out, lines.map((line) => `${line}\n`).join(""));
  complainOf(request, errors);
}
