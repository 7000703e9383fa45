import { type Advice, adviseOn } from "../advise/advice.js";
import { ADVISE_SETTINGS } from "../advise/settings.js";
import { JobgaugeError } from "../base/errors.js";
import { check, FUNCTION } from "../base/settings/check-options.js";
import { listOf, PATH } from "../base/settings/kinds.js";
import { type Optional, type SettingsOf, settingsFromOptions } from "../base/settings/setting.js";

export interface AdviseOptions extends Optional<SettingsOf<typeof ADVISE_SETTINGS>> {
  /** This function is told of each file that is skipped. By default, that is a warning of the process. */
  onWarning?: ((problem: string) => void) | undefined;
}

/**
 * Gives what `jobgauge advise --json` prints, for summaries, recordings and folders of them. With no paths, it takes
 * the runs that `job` or `name` finds in the agent's history.
 */
export async function advise(paths: readonly string[], options: AdviseOptions = {}): Promise<Advice[]> {
  check("paths", paths, listOf("paths", PATH, String));
  const settings = settingsFromOptions(options, ADVISE_SETTINGS, { onWarning: FUNCTION });
  if ((settings.job !== undefined || settings.name !== undefined) === paths.length > 0) {
    throw new JobgaugeError("BAD_OPTION", "expected either paths, or the option job or name");
  }
  const warn = options.onWarning ?? ((problem: string): void => process.emitWarning(problem, "JobgaugeWarning"));
  // A program that only measures does not load the readers of files and of history.
  const { gather } = await import("../advise/gather.js");
  const groups = await gather({ ...settings, paths }, warn);
  return groups.map((group) => adviseOn(group, settings.inputBytes));
}
