// Reads and raises OpenPBS's select.
import { type Chunk, isPlain, parseChunks, spellChunks } from "../../core/schedulers/select.js";
import { sumOf } from "./placement.js";
import { entriesOf, formatSize, OPENPBS_WORD_BYTES, parseSize, type Resource, type Sizes } from "./size.js";
import { unexpected } from "./unexpected.js";

/** Gives 0 for a text that is no select. */
export function tasksIn(select: string): number {
  return sumOf(parseChunks(select).map(({ count, resources }) => count * Number(resources.get("mpiprocs") ?? 1)));
}

/**
 * Spells a select as one value of `qalter -l`, which takes off one layer of quotes. The select is the user's text, and
 * goes back with a manager's rights, so a comma in it must never begin another resource. Throws REPLY_INVALID.
 */
export function quotedForQalter(select: string): string {
  if (isPlain(select)) return select;
  const quote = ["'", '"'].find((mark) => !select.includes(mark));
  if (quote === undefined || /[^ -~]|&/.test(select)) {
    throw unexpected("a select in ASCII, with no & and one kind of quotes", select);
  }
  return `${quote}${select}${quote}`;
}

function bytesOf({ resources }: Chunk, resource: Resource): number {
  return parseSize(resources.get(resource) ?? "0", OPENPBS_WORD_BYTES);
}

/** Grows every chunk by one factor, until they add up to `sizes`. It lowers nothing. Throws REPLY_INVALID. */
export function raisedSelect(select: string, sizes: Sizes): string {
  const chunks = parseChunks(select);
  if (chunks.length === 0) throw unexpected("chunks such as 2:mem=1gb", select);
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
  return spellChunks(chunks);
}
