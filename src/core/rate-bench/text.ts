import { formatBytes, formatPercent, formatSeconds } from "../../base/units.js";
import { UNAVAILABLE } from "../report/sentences.js";
import type { Scope } from "../sampling/summary.js";
import { HOLDS_MS, SPIKE_BYTES, type Trial } from "./trial.js";

const TARGETS: Record<Scope, string> = {
  command: "Each target is a new cgroup. One has the spikes, and the others are idle.",
  job: "Each target is this job's cgroup, so all of them have the spikes.",
  task: "Each target is this task's cgroup, so all of them have the spikes.",
  tree: "Each target is a process, since no cgroup can be used here. One has the spikes, and the others are idle.",
};

// Rows are printed as they are measured, so the widths are fixed.
function row(figures: string[], catches: string[]): string {
  return `${figures.map((cell) => cell.padStart(10)).join("")}  ${catches.map((cell) => cell.padStart(7)).join("")}\n`;
}

export function formatHeading(scope: Scope): string {
  return [
    `${TARGETS[scope]}\nOn the right, the share of ${formatBytes(SPIKE_BYTES)} spikes caught, by how long they were held.\n\n`,
    row(
      ["targets", "asked", "achieved", "late p50", "late p99", "cpu/tick", "of a core"],
      HOLDS_MS.map((ms) => `${ms}ms`),
    ),
  ].join("");
}

export function formatTrial(trial: Trial): string {
  const times = [trial.latenessP50Seconds, trial.latenessP99Seconds, trial.cpuSecondsPerTick];
  return row(
    [
      String(trial.targets),
      trial.rests ? "default" : `${trial.rateHz} Hz`,
      `${trial.achievedHz.toFixed(0)} Hz`,
      ...times.map((seconds) => (seconds === null ? ` ${UNAVAILABLE}` : formatSeconds(seconds))),
      `${(trial.cpuShare * 100).toFixed(1)}%`,
    ],
    trial.spikes.map(({ caught, spikes }) => formatPercent(caught / spikes)),
  );
}
