// The program that follows the scripts of one user's jobs. The agent starts it as root, and it opens files as that user.
// So it finds what the jobs can, on a file server that distrusts root too, and nothing that they cannot.
//
// Its argument is the uid. It reads a list of ScriptsToFollow, and prints a list of ScriptFacts, both as JSON.
import { readFileSync, readlinkSync, statSync } from "node:fs";
import { userInfo } from "node:os";
import { text } from "node:stream/consumers";
import type { ScriptFacts } from "../../core/schedulers/scheduler.js";
import { scriptsFrom } from "../../core/schedulers/script-files.js";
import { sizingIn } from "../../core/schedulers/script-sizing.js";
import { ofSignalVariables } from "../../core/schedulers/slurm-timing.js";
import type { ScriptsToFollow } from "./job-scripts.js";

declare global {
  namespace NodeJS {
    interface Process {
      /** Node.js has this call, and its types lack it. */
      initgroups(user: string, group: number): void;
    }
  }
}

const NO_GROUP = 65_534;

function attempt<Result>(act: () => Result): Result | undefined {
  try {
    return act();
  } catch {
    return undefined;
  }
}

/** The real uid stays root's, so that the user cannot send a signal that stops this process or opens its debugger. */
function actAs(uid: number, gid: number): void {
  process.seteuid?.(0);
  process.setegid?.(gid);
  process.seteuid?.(uid);
}

/** A user whom this host does not know has no groups. */
function joinGroupsOf(uid: number): void {
  process.setgroups?.([]);
  actAs(uid, NO_GROUP);
  const { username, gid } = userInfo();
  process.seteuid?.(0);
  process.initgroups(username, gid);
}

function wordsIn(processDir: string | null, file: string): string[] {
  return (processDir && attempt(() => readFileSync(`${processDir}/${file}`, "utf8").split("\0"))) || [];
}

/** Of a job that has ended, only its script and the folder that it began in are known. */
function follow({ uid, text: script, facts, workDir, processDir }: ScriptsToFollow): ScriptFacts {
  // The kernel shows a process's variables only to one of its own user and group.
  const owner = processDir ? attempt(() => statSync(processDir)) : undefined;
  attempt(() => actAs(uid, owner?.uid === uid ? owner.gid : NO_GROUP));
  // An agent that may not act as the user goes by the job's own script.
  if (process.geteuid?.() !== uid) return { ...facts, ...sizingIn([script]) };

  const variables = wordsIn(processDir, "environ").map((word) => word.split(/=(.*)/s, 2));
  const env: NodeJS.ProcessEnv = { HOME: attempt(() => userInfo().homedir), ...Object.fromEntries(variables) };
  // The link also reaches a /tmp that the agent does not share, but only its target has a parent.
  const link = processDir && `${processDir}/cwd`;
  const folders = new Set([link && attempt(() => readlinkSync(link)), link, workDir].flatMap((dir) => dir ?? []));
  const scripts = scriptsFrom(script, wordsIn(processDir, "cmdline"), env, [...folders]);
  return { ...facts, ...ofSignalVariables(env, facts), ...sizingIn(scripts) };
}

attempt(() => joinGroupsOf(Number(process.argv[2])));
void text(process.stdin).then((input) => {
  const jobs: ScriptsToFollow[] = JSON.parse(input);
  return process.stdout.write(JSON.stringify(jobs.map(follow)));
});
