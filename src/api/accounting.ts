// `jobgauge/accounting`. All of it must keep working in every later release.
import { Accountant } from "../accounting/accountant.js";
import type { SpawnedTask, TaskSpawnOptions } from "../accounting/spawn-task.js";
import type { TaskPlace } from "../accounting/task-cgroups.js";
import type { StepUsage, Usage } from "../accounting/usage.js";
import { check, checkOptions, OBJECT, type Rule } from "../base/settings/check-options.js";
import { PATH, PROCESS_ID, share, wholeNumber } from "../base/settings/kinds.js";
import { COMMAND, SPAWN_RULES } from "./spawn-rules.js";

export type { SpawnedTask, TaskSpawnOptions } from "../accounting/spawn-task.js";
export type { Extremes, StepUsage, Usage } from "../accounting/usage.js";

export interface StepId {
  job: number | string;
  /** A step is a number, or a name such as "batch". */
  step: number | string;
}

export interface TaskId extends StepId {
  task: number;
}

export interface Task extends TaskId {
  uid: number;
  gid: number;
}

export interface AccountingOptions {
  /** The folder of a cgroup that you may make children in. On v2 it must have no processes of its own. */
  parent: string;
  /** The share of one core that sampling all the tasks may take. The default is 0.05. */
  cpuBudget?: number | undefined;
}

export interface Accounting {
  /** Starts a command, with no shell, as the task's user and in its cgroup. */
  spawn(task: Task, command: readonly string[], options?: TaskSpawnOptions): Promise<SpawnedTask>;
  /** Moves a running process into the task's cgroup. Memory and CPU time that it has used already do not follow. */
  add(task: Task & { pid: number }): Promise<void>;
  /** Reads a task now, whether or not it has processes left. Throws TARGET_NOT_FOUND if it has no cgroup. */
  poll(task: TaskId): Usage;
  /** Reads all the tasks of a step. One whose cgroup has gone counts with its last figures. */
  pollStep(step: StepId): StepUsage;
  /** Removes the cgroups of a job, a step or a task. Processes that are left go back to where they came from. */
  remove(which: Partial<TaskId> & Pick<TaskId, "job">): Promise<void>;
  /** Removes the cgroups of every job. */
  close(): Promise<void>;
}

const ID = wholeNumber(0, 2 ** 32 - 2, "a whole number from 0");

const NAME: Rule = {
  expected: "a whole number, or a name of up to 200 letters, digits and ._[]-",
  accepts: (value) => (typeof value === "string" ? /^[\w.[\]-]{1,200}$/.test(value) : ID.accepts(value)),
};

const FIELDS = { uid: ID, gid: ID, job: NAME, step: NAME, task: ID, pid: PROCESS_ID };

/** Checks the fields that are named. Others are let through, so that a launcher can pass its own record of a task. */
function requireFields<T extends object>(value: T, ...names: (keyof T & keyof typeof FIELDS)[]): void {
  check("the task", value, OBJECT);
  for (const name of names) check(name, value[name], FIELDS[name]);
}

function placeOf(task: Task): TaskPlace {
  requireFields(task, "uid", "gid", "job", "step", "task");
  return { uid: task.uid, gid: task.gid, job: String(task.job), step: String(task.step), task: task.task };
}

const GROUPS: Rule = {
  expected: "an array of gids",
  accepts: (value) => Array.isArray(value) && value.every(ID.accepts),
};

/** Keeps a cgroup for each task beneath `parent`, as Slurm's cgroup accounting does. It keeps no process alive. */
export function openAccounting(options: AccountingOptions): Accounting {
  checkOptions(options, { parent: PATH, cpuBudget: share(0.001, 1) });
  check("parent", options.parent, PATH);
  const accountant = new Accountant(options.parent, options.cpuBudget ?? 0.05);
  return {
    async spawn(task, command, spawnOptions = {}) {
      check("command", command, COMMAND);
      checkOptions(spawnOptions, { ...SPAWN_RULES, groups: GROUPS });
      return accountant.spawn(placeOf(task), [...command], spawnOptions);
    },
    async add(task) {
      requireFields(task, "pid");
      return accountant.add(placeOf(task), task.pid);
    },
    poll(task) {
      requireFields(task, "job", "step", "task");
      return accountant.poll({ job: String(task.job), step: String(task.step), task: task.task });
    },
    pollStep(step) {
      requireFields(step, "job", "step");
      return accountant.pollStep({ job: String(step.job), step: String(step.step) });
    },
    async remove(which) {
      requireFields(which, "job");
      requireFields(which, ...(["step", "task"] as const).filter((name) => which[name] !== undefined));
      return accountant.remove({ job: String(which.job), step: which.step?.toString(), task: which.task });
    },
    close: () => accountant.close(),
  };
}
