// `run --task`, by which a workflow engine's hook describes the task that it runs:
//
//   engine=snakemake-7.21.0,engine-memory=160M,cpus=4,memory=1000M,time=30m,input=52428800
import { parseBytes, parseMilliseconds } from "../../base/units.js";
import type { Task } from "../sampling/summary.js";

const KEYS = ["engine", "engine-memory", "cpus", "memory", "time", "input"];

export interface TaskOption {
  task: Task;
  inputBytes: number | null;
}

/** A key that is left out or empty is not known. Throws an error that says what was expected. */
export function parseTask(text: string): TaskOption {
  const values = new Map(text.split(",").map((pair) => [pair.replace(/=.*/s, ""), pair.replace(/^[^=]*=?/, "")]));
  if ([...values.keys()].some((key) => !KEYS.includes(key)) || !/^\d*$/.test(values.get("cpus") ?? "")) {
    throw new Error(`expected KEY=VALUE pairs of ${KEYS.join(", ")}, but got "${text}"`);
  }
  const read = <T>(key: string, parse: (value: string) => T): T | null => {
    const value = values.get(key);
    return value ? parse(value) : null;
  };
  const task = {
    engine: read("engine", String),
    engineBytes: read("engine-memory", parseBytes),
    cpus: read("cpus", Number),
    memoryBytes: read("memory", parseBytes),
    timeSeconds: read("time", (value) => parseMilliseconds(value) / 1000),
  };
  return { task, inputBytes: read("input", parseBytes) };
}
