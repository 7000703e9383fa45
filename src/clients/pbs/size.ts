// Sizes as PBS spells them: 100b, 164632kb, 1gb, or 1mw in words. A bare number is bytes.
import { KiB } from "../../base/units.js";
import { unexpected } from "./unexpected.js";

export const RESOURCES = ["mem", "vmem"] as const;
export type Resource = (typeof RESOURCES)[number];

/** A size in bytes for each resource that has one. */
export type Sizes = { [Name in Resource]?: number };

export const OPENPBS_WORD_BYTES = 8;
export const TORQUE_WORD_BYTES = 4;

/** Throws REPLY_INVALID. */
export function parseSize(text: string, wordBytes: number): number {
  const [, digits, prefix = "", unit] = /^(\d+)([kmgtp]?)([bw]?)$/.exec(text.toLowerCase()) ?? [];
  const bytes = Number(digits) * KiB ** (prefix ? "kmgtp".indexOf(prefix) + 1 : 0) * (unit === "w" ? wordBytes : 1);
  if (!Number.isSafeInteger(bytes)) throw unexpected("a size such as 100mb, under 8pb", text);
  return bytes;
}

/** Spells a size for PBS. It rounds down, so that the result passes no ceiling. */
export function formatSize(bytes: number): string {
  return `${Math.floor(bytes / KiB)}kb`;
}

/** Gathers a size for each resource, and leaves out one that is 0 or unknown. */
export function sizesOf(bytesOf: (resource: Resource) => number | null | undefined): Sizes {
  const sizes: Sizes = {};
  for (const resource of RESOURCES) {
    const bytes = bytesOf(resource);
    if (bytes) sizes[resource] = bytes;
  }
  return sizes;
}

export function entriesOf(sizes: Sizes): [Resource, number][] {
  return RESOURCES.flatMap<[Resource, number]>((resource) => (sizes[resource] ? [[resource, sizes[resource]]] : []));
}
