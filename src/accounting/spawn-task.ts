import { JobgaugeError, reasonOf } from "../base/errors.js";
import { couldNotRun } from "../core/measure/launcher/failure.js";
import { requireFolder, type SpawnOptions, spawnLauncher } from "../core/measure/launcher/spawn.js";
import type { Exit } from "../core/sampling/summary.js";
import type { CountedTask } from "./counted-task.js";

export interface TaskSpawnOptions extends SpawnOptions {
  /** The command's supplementary groups. When root starts a task for another user, the default is none. */
  groups?: readonly number[] | undefined;
}

export interface SpawnedTask {
  pid: number;
  /** Settles when the command has exited and its output has ended. It rejects if the command could not be run. */
  exited: Promise<Exit>;
  /** Signals the command, unless it has exited. */
  kill(signal?: NodeJS.Signals): void;
}

/**
 * Starts a command as a task. It joins its cgroup and becomes its user before it execs, so nothing that it does goes
 * uncounted.
 */
export async function spawnTask(
  task: CountedTask,
  joinFiles: string[],
  command: string[],
  { cwd, env = process.env, groups, ...streams }: TaskSpawnOptions,
): Promise<SpawnedTask> {
  requireFolder(cwd);
  // The launcher may be root's, so a user's LD_PRELOAD must not reach it, nor their folder be entered as root.
  const spawned = await spawnLauncher(command, { ...streams, env: {} });
  const { launcher } = spawned;
  let pid: number;
  try {
    pid = (await launcher.held()).commandPid;
    for (const file of joinFiles) await launcher.join(file);
  } catch (cause) {
    await spawned.close();
    if (cause instanceof JobgaugeError) throw cause;
    throw new JobgaugeError("CGROUP_UNWRITABLE", `cannot join ${joinFiles[0]}: ${reasonOf(cause)}`, { cause });
  }

  const { uid, gid } = task.place;
  if (uid !== process.geteuid?.() || gid !== process.getegid?.() || groups) launcher.become(uid, gid, groups ?? []);
  if (cwd !== undefined) launcher.enter(cwd);
  for (const [name, value] of Object.entries(env)) if (value !== undefined) launcher.setVariable(name, value);
  launcher.start(command.length);

  const exited = launcher.outcome().then(async (outcome): Promise<Exit> => {
    if (outcome.kind === "ended") task.countReaped(outcome);
    await spawned.close();
    if (outcome.kind === "failed") throw couldNotRun(command, outcome.error);
    if (outcome.kind === "lost")
      throw new JobgaugeError("LAUNCHER_FAILED", `the launcher of process ${pid} was killed`);
    return { code: outcome.code, signal: outcome.signal };
  });
  // A rejection is not an unhandled one, because a caller may start all its tasks before it waits for any.
  exited.catch(() => {});
  return { pid, exited, kill: (signal = "SIGTERM") => launcher.kill(signal) };
}
