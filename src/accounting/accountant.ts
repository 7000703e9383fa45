import { JobgaugeError, messageOf } from "../base/errors.js";
import { type Cgroup, type CgroupHost, cgroupOfProcess, readCgroupHost } from "../core/linux/cgroup/host.js";
import { cgroupAtDir } from "../core/linux/cgroup/locate.js";
import { Sampler } from "../core/sampling/sampler.js";
import { CountedTask } from "./counted-task.js";
import { type SpawnedTask, spawnTask, type TaskSpawnOptions } from "./spawn-task.js";
import { TaskCgroups, type TaskPlace } from "./task-cgroups.js";
import { type StepUsage, stepUsage, type Usage } from "./usage.js";

/** Selects tasks. A field that is left out matches any value. */
export type Selection = Partial<Pick<TaskPlace, "job" | "step" | "task">>;

function describe({ job, step, task }: Selection): string {
  return `${task === undefined ? "" : `task ${task} of `}step ${step} of job ${job}`;
}

/** Keeps the tasks beneath one parent cgroup. Calls that add or remove tasks run one at a time. */
export class Accountant {
  readonly #host: CgroupHost = readCgroupHost();
  readonly #cgroups: TaskCgroups;
  readonly #sampler: Sampler;
  readonly #tasks = new Map<string, CountedTask>();
  #latest: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;

  constructor(parentDir: string, cpuBudget: number) {
    this.#cgroups = new TaskCgroups(cgroupAtDir(this.#host, parentDir));
    this.#sampler = new Sampler({ share: cpuBudget, coversProcess: false });
  }

  spawn(place: TaskPlace, command: string[], options: TaskSpawnOptions): Promise<SpawnedTask> {
    return this.#addToTask(place, "self", (task) =>
      spawnTask(task, this.#cgroups.joinFiles(task.cgroup), command, options),
    );
  }

  add(place: TaskPlace, pid: number): Promise<void> {
    return this.#addToTask(place, pid, (task) => this.#cgroups.add(task.cgroup, pid));
  }

  poll(selection: Required<Selection>): Usage {
    const task = this.#tasks.get(describe(selection));
    const usage = task?.read();
    if (usage && task?.isPresent) return usage;
    throw new JobgaugeError("TARGET_NOT_FOUND", `${describe(selection)} has no cgroup`);
  }

  pollStep(selection: Selection): StepUsage {
    const tasks = this.#select(selection);
    if (tasks.length === 0) throw new JobgaugeError("TARGET_NOT_FOUND", `${describe(selection)} has no tasks`);
    return stepUsage(tasks.map((task) => ({ task: task.place.task, usage: task.read() })));
  }

  remove(selection: Selection): Promise<void> {
    return this.#enqueue(() => this.#removeAll(this.#select(selection)));
  }

  close(): Promise<void> {
    this.#closing ??= this.remove({}).finally(() => {
      this.#sampler.close();
      this.#cgroups.close();
    });
    return this.#closing;
  }

  #enqueue<T>(action: () => Promise<T>): Promise<T> {
    if (this.#closing) return Promise.reject(new JobgaugeError("ABORT_ERR", "the accounting has been closed"));
    const result = this.#latest.then(action);
    this.#latest = result.catch(() => {});
    return result;
  }

  #select({ job, step, task }: Selection): CountedTask[] {
    return [...this.#tasks.values()].filter(
      ({ place }) =>
        place.job === (job ?? place.job) && place.step === (step ?? place.step) && place.task === (task ?? place.task),
    );
  }

  /**
   * Calls `fill` to put a process in a task. A known task keeps its cgroup and its figures. A new one is removed if
   * `fill` fails.
   */
  #addToTask<T>(place: TaskPlace, pid: number | "self", fill: (task: CountedTask) => Promise<T>): Promise<T> {
    return this.#enqueue(async () => {
      const known = this.#tasks.get(describe(place));
      if (known && known.place.uid !== place.uid) {
        throw new JobgaugeError(
          "BAD_OPTION",
          `${describe(place)} belongs to uid ${known.place.uid}, and not to ${place.uid}`,
        );
      }
      known?.read();
      if (known?.isPresent) return fill(known);

      const task = await this.#newTask(place, this.#originOf(pid));
      this.#tasks.set(describe(place), task);
      return fill(task).catch(async (error: unknown) => {
        await this.#removeAll([task]);
        throw error;
      });
    });
  }

  /**
   * Returns the cgroup that a process goes back to when its task is removed. A process that is in another of our tasks,
   * as a forked child is, goes back to that task's origin.
   */
  #originOf(pid: number | "self"): Cgroup {
    const origin = cgroupOfProcess(this.#host, pid);
    if (!origin)
      throw new JobgaugeError("TARGET_NOT_FOUND", `there is no process ${pid} in any cgroup that can be seen`);
    const holder = [...this.#tasks.values()].find(({ cgroup }) =>
      `${origin.memory.dir}/`.startsWith(`${cgroup.dirs[0]}/`),
    );
    return holder?.origin ?? origin;
  }

  async #newTask(place: TaskPlace, origin: Cgroup): Promise<CountedTask> {
    const cgroup = this.#cgroups.make(place);
    try {
      return new CountedTask(place, cgroup, origin, this.#host.procDir, this.#sampler);
    } catch (error) {
      await this.#cgroups.remove(cgroup, origin);
      throw error;
    }
  }

  /** Tries to remove every task, and then throws the first failure, if there was one. */
  async #removeAll(tasks: CountedTask[]): Promise<void> {
    const failures: unknown[] = [];
    for (const task of tasks) {
      task.stop();
      this.#tasks.delete(describe(task.place));
      await this.#cgroups.remove(task.cgroup, task.origin).catch((error: unknown) => failures.push(error));
    }
    const [cause] = failures;
    if (failures.length > 0)
      throw new JobgaugeError("CGROUP_UNWRITABLE", `cannot remove a task's cgroup: ${messageOf(cause)}`, { cause });
  }
}
