import { expect } from "vitest";
import type { Figures, Phase, Summary } from "../../src/api/index.js";

export const MiB = 1024 * 1024;

function expectBetween(value: number | null | undefined, least: number, most: number): void {
  expect(value).toBeGreaterThanOrEqual(least);
  expect(value).toBeLessThanOrEqual(most);
}

/**
 * Within a share of the expected figure, by default the 1% that the manual promises. The 2 MiB on top are for the
 * workload's own stack and heap, and for the kernel, which counts in steps of 256 KiB for each CPU.
 */
export function expectMiB(bytes: number | null | undefined, expected: number, share = 0.01): void {
  expectBetween((bytes ?? Number.NaN) / MiB, expected * (1 - share) - 2, expected * (1 + share) + 2);
}

export function expectNeeded(figures: Figures, expected: number, share?: number): void {
  expectMiB(figures.memory.peakNeededBytes, expected, share);
}

/** For a whole Slurm job, which also holds its shell, and while a step runs, srun and slurmstepd. */
export function expectJobMiB(bytes: number | null | undefined, expected: number): void {
  expectBetween((bytes ?? Number.NaN) / MiB, expected * 0.99 - 2, expected * 1.03 + 4);
}

export function expectJobNeeded(figures: Figures, expected: number): void {
  expectJobMiB(figures.memory.peakNeededBytes, expected);
}

export function requestMiB({ request }: Pick<Summary, "request">): number {
  return (request.memoryBytes ?? Number.NaN) / MiB;
}

export function cpuOf({ cpu }: Figures): number {
  return (cpu.userSeconds ?? Number.NaN) + (cpu.systemSeconds ?? Number.NaN);
}

export function expectCpu(figures: Figures, seconds: number, share: number): void {
  expectBetween(cpuOf(figures), seconds * (1 - share), seconds * (1 + share));
}

export function phaseOf({ phases }: Summary, name: string): Phase {
  const phase = phases.find((candidate) => candidate.name === name);
  if (!phase) throw new Error(`there is no phase "${name}" among ${phases.map((each) => each.name).join(", ")}`);
  return phase;
}
