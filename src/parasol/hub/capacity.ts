// What the cluster can hold. Only `parasol plan` tells:
//
//   cpuUnit=1, ramUnit=2147483648
//   job default units: Cpu=1, ram=1
//   max cluster units: Cpu=4, ram=4
//   -----
//   mach: localhost c=4 cpu units; r=4 ram units
//   # machines: busy 0 ready 0 blocked 0 free 1 dead 0
import { JobgaugeError } from "../../base/errors.js";
import { countOf, formatBytes } from "../../base/units.js";

export interface Size {
  cpus: number;
  memoryBytes: number;
}

export interface Capacity {
  /** The hub schedules memory in whole multiples of this size. */
  unitBytes: number;
  /** The memory that a job gets if it does not ask. */
  defaultBytes: number;
  /** The most CPUs and the most memory that any machine has, dead or alive. One machine need not have both. */
  largest: Size;
  /** The live machines. One that runs a batch with a cap on its jobs shows only what that batch leaves free. */
  machines: (Size & { host: string })[];
  /** Whether `machines` is sure to show every machine, each at its full size. */
  complete: boolean;
}

/** Returns null if a line of the plan is missing. */
export function parseCapacity(text: string): Capacity | null {
  const [, unit] = /^cpuUnit=1, ramUnit=([1-9]\d*)$/m.exec(text) ?? [];
  const [, byDefault] = /^job default units: Cpu=\d+, ram=(\d+)$/m.exec(text) ?? [];
  const [, cpus, units] = /^max cluster units: Cpu=(\d+), ram=(\d+)$/m.exec(text) ?? [];
  const [, counts] = /^# machines: (.*)$/m.exec(text) ?? [];
  if (!unit || !byDefault || !units || !counts) return null;
  const bytes = (count: string | undefined): number => Number(count) * Number(unit);
  return {
    unitBytes: Number(unit),
    defaultBytes: bytes(byDefault),
    largest: { cpus: Number(cpus), memoryBytes: bytes(units) },
    machines: Array.from(text.matchAll(/^mach: (\S+) c=(\d+) cpu units; r=(\d+) /gm), ([, host = "", c, r]) => ({
      host,
      cpus: Number(c),
      memoryBytes: bytes(r),
    })),
    complete: /^busy 0 ready 0 blocked 0 free \d+ dead 0$/.test(counts),
  };
}

function holds(machine: Size, size: Size): boolean {
  return machine.cpus >= size.cpus && machine.memoryBytes >= size.memoryBytes;
}

export function hostsFor({ machines }: Capacity, size: Size): string[] {
  return machines.filter((machine) => holds(machine, size)).map(({ host }) => host);
}

/** The most memory that a job with so many CPUs can be given. */
export function mostMemoryFor({ machines, largest, complete }: Capacity, cpus: number): number {
  if (cpus > largest.cpus) return 0;
  if (!complete) return largest.memoryBytes;
  return machines.reduce((most, machine) => (machine.cpus >= cpus ? Math.max(most, machine.memoryBytes) : most), 0);
}

export function describeSize({ cpus, memoryBytes }: Size): string {
  return `${countOf(cpus, "CPU")} and ${formatBytes(memoryBytes)}`;
}

/** Throws REQUEST_REFUSED for a job that no machine can hold. The hub would accept it, and keep it queued for ever. */
export function checkFit(capacity: Capacity, size: Size): void {
  const mostBytes = mostMemoryFor(capacity, size.cpus);
  if (size.memoryBytes <= mostBytes) return;
  const most =
    mostBytes > 0
      ? `with ${countOf(size.cpus, "CPU")} is ${formatBytes(mostBytes)}`
      : `is ${countOf(capacity.largest.cpus, "CPU")}`;
  throw new JobgaugeError("REQUEST_REFUSED", `no machine has ${describeSize(size)}: the most ${most}`);
}
