import { JobgaugeError } from "../base/errors.js";
import { printable, toJson } from "../base/printable.js";
import { formatCount } from "../base/units.js";
import { readFiles, type Sink } from "./files.js";
import { Group } from "./group.js";
import { readHistory } from "./history.js";
import { labelOf, runOf } from "./run.js";

const MOST_GROUPS = 10_000;

/** The runs are in files and folders, or else are those in the agent's history that have the id, the name or both. */
export interface Origin {
  paths: readonly string[];
  job?: string | undefined;
  name?: string | undefined;
  stateDir: string;
}

/** Reads runs into groups, in the order of their labels. Throws INPUT_INVALID if there are none, or too many groups. */
export async function gather({ paths, job, name, stateDir }: Origin, warn: Sink["warn"]): Promise<Group[]> {
  const groups = new Map<string, Group>();
  const add: Sink["add"] = (summary, place) => {
    const run = runOf(summary);
    if (!run) {
      warn(`skipped ${printable(place)}: its work ran where it was not measured`);
      return;
    }
    const label = labelOf(summary);
    const group = groups.get(label) ?? new Group(label, summary);
    group.add(run, summary);
    if (groups.set(label, group).size > MOST_GROUPS) {
      const message = `the runs have more than ${formatCount(MOST_GROUPS)} names. Give runs of one kind the same --label.`;
      throw new JobgaugeError("INPUT_INVALID", message);
    }
  };
  const ids = job?.split(",").map((id) => id.trim()) ?? [];
  await (paths.length > 0 ? readFiles(paths, { add, warn }) : readHistory(stateDir, { ids, name }, { add, warn }));
  if (groups.size > 0) return [...groups.values()].toSorted((a, b) => (a.label < b.label ? -1 : 1));

  const wanted = [job && ` ${job}`, name && ` named ${toJson(name)}`].filter(Boolean).join("");
  const message =
    paths.length > 0
      ? "found no whole summary or recording to advise from. In a folder, only .json and .jgr files are read."
      : `there is no record of a job${wanted} in ${stateDir} that you may read`;
  throw new JobgaugeError("INPUT_INVALID", printable(message));
}
