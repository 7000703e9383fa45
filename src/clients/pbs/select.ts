// Raises the memory in OpenPBS's select, which is a list of chunks such as 2:ncpus=2:mem=100mb+1:ncpus=1:mem=300mb.
import { sumOf } from "./placement.js";
import { entriesOf, formatSize, OPENPBS_WORD_BYTES, parseSize, type Resource, type Sizes } from "./size.js";
import { unexpected } from "./unexpected.js";

interface Chunk {
  count: number;
  resources: Map<string, string>;
}

function parseChunks(select: string): Chunk[] {
  // The select is the user's text, and goes back to qalter with a manager's rights. A comma would begin another
  // resource.
  if (!/^[\w.:=+@/#[\]-]+$/.test(select)) throw unexpected("a select with no quotes, commas or spaces", select);
  return select.split("+").map((chunk) => {
    const parts = chunk.split(":");
    const count = /^\d{1,9}$/.test(parts[0] ?? "") ? Number(parts.shift()) : 1;
    if (count === 0 || parts.some((part) => !/^[\w-]+=/.test(part)))
      throw unexpected("chunks such as 2:mem=1gb", select);
    const pairOf = (part: string) => [part.slice(0, part.indexOf("=")), part.slice(part.indexOf("=") + 1)] as const;
    return { count, resources: new Map(parts.map(pairOf)) };
  });
}

function bytesOf({ resources }: Chunk, resource: Resource): number {
  return parseSize(resources.get(resource) ?? "0", OPENPBS_WORD_BYTES);
}

/** Grows every chunk by one factor, until they add up to `sizes`. It lowers nothing. Throws REPLY_INVALID. */
export function raisedSelect(select: string, sizes: Sizes): string {
  const chunks = parseChunks(select);
  for (const [resource, wantedBytes] of entriesOf(sizes)) {
    const presentBytes = sumOf(chunks.map((chunk) => chunk.count * bytesOf(chunk, resource)));
    if (presentBytes >= wantedBytes) continue;
    const evenBytes = wantedBytes / sumOf(chunks.map(({ count }) => count));
    for (const chunk of chunks) {
      const bytes = presentBytes > 0 ? wantedBytes * (bytesOf(chunk, resource) / presentBytes) : evenBytes;
      if (bytes > bytesOf(chunk, resource)) chunk.resources.set(resource, formatSize(bytes));
    }
  }
  for (const chunk of chunks) {
    // vmem includes mem, so a chunk with less vmem than mem could not use its raise.
    if (chunk.resources.has("vmem") && bytesOf(chunk, "vmem") < bytesOf(chunk, "mem")) {
      chunk.resources.set("vmem", formatSize(bytesOf(chunk, "mem")));
    }
  }
  const textOf = ({ count, resources }: Chunk): string =>
    [count, ...Array.from(resources, ([name, value]) => `${name}=${value}`)].join(":");
  return chunks.map(textOf).join("+");
}
