// 100b, 164632kb, 1gb, 1mw. A bare number is bytes.
import { KiB } from "../../base/units.js";
import { unexpected } from "./unexpected.js";

export const RESOURCES = ["mem", "vmem"] as const;
export type Resource = (typeof RESOURCES)[number];

/** In bytes. */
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

/** Rounds down, so that it passes no ceiling. */
export function formatSize(bytes: number): string {
  return `${Math.floor(bytes / KiB)}kb`;
}

/** Leaves out a resource whose size is 0 or unknown. */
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
