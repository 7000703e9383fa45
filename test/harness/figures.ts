import { expect } from "vitest";
import type { Figures, Phase, Summary } from "../../src/api/index.js";

export const MiB = 1024 * 1024;

function expectBetween(value: number | null | undefined, least: number, most: number): void {
  expect(value).toBeGreaterThanOrEqual(least);
  expect(value).toBeLessThanOrEqual(most);
}

/** Within a share of the expected figure, and 4 MiB. */
export function expectMiB(bytes: number | null | undefined, expected: number, share = 0.03): void {
  expectBetween((bytes ?? Number.NaN) / MiB, expected * (1 - share) - 4, expected * (1 + share) + 4);
}

export function expectNeeded(figures: Figures, expected: number, share = 0.03): void {
  expectMiB(figures.memory.peakNeededBytes, expected, share);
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
