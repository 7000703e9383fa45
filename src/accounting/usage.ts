/**
 * What a task and all its descendants have used since its cgroup was made. A figure that cannot be measured is null.
 */
export interface Usage {
  userSeconds: number | null;
  systemSeconds: number | null;
  /** Anonymous memory in RAM, which is what Slurm calls RSS. */
  residentBytes: number;
  peakResidentBytes: number;
  /** Anonymous memory together with shared memory, tmpfs files and swap. */
  neededBytes: number;
  peakNeededBytes: number;
  majorFaults: number | null;
  /** The bytes read from and written to block devices. */
  readBytes: number | null;
  writeBytes: number | null;
}

/** One figure across a step's tasks. Of tasks that tie, the lowest number is given. */
export interface Extremes {
  max: number;
  maxTask: number;
  min: number;
  minTask: number;
  average: number;
}

/** The extremes of each figure across a step. A figure is null if no task has it. */
export type StepUsage = { taskCount: number } & Record<keyof Usage | "cpuSeconds", Extremes | null>;

export function stepUsage(tasks: { task: number; usage: Usage }[]): StepUsage {
  const ordered = tasks.toSorted((a, b) => a.task - b.task);
  const across = (select: (usage: Usage) => number | null): Extremes | null => {
    const known = ordered.flatMap(({ task, usage }) => {
      const value = select(usage);
      return value === null ? [] : [{ task, value }];
    });
    if (known.length === 0) return null;
    const most = known.reduce((a, b) => (b.value > a.value ? b : a));
    const least = known.reduce((a, b) => (b.value < a.value ? b : a));
    const average = known.reduce((sum, { value }) => sum + value, 0) / known.length;
    return { max: most.value, maxTask: most.task, min: least.value, minTask: least.task, average };
  };
  const of = (figure: keyof Usage): Extremes | null => across((usage) => usage[figure]);
  return {
    taskCount: tasks.length,
    cpuSeconds: across(({ userSeconds, systemSeconds }) =>
      userSeconds === null ? null : userSeconds + (systemSeconds ?? 0),
    ),
    userSeconds: of("userSeconds"),
    systemSeconds: of("systemSeconds"),
    residentBytes: of("residentBytes"),
    peakResidentBytes: of("peakResidentBytes"),
    neededBytes: of("neededBytes"),
    peakNeededBytes: of("peakNeededBytes"),
    majorFaults: of("majorFaults"),
    readBytes: of("readBytes"),
    writeBytes: of("writeBytes"),
  };
}
