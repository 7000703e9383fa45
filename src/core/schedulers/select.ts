// OpenPBS's select, which is a list of chunks such as 2:ncpus=2:mem=100mb+1:ncpus=1:mem=300mb.

export interface Chunk {
  count: number;
  resources: Map<string, string>;
}

/** A value is plain or in quotes. The server drops the quotes from a list, and keeps them round a space, + or :. */
const VALUE = `(?:"[^"]*"|'[^']*'|[^"':+ ]*)`;
const PAIR = `[\\w-]+=${VALUE}`;
const CHUNK = `(?:[1-9]\\d{0,8}|${PAIR})(?::${PAIR})*`;
const SELECT = new RegExp(`^${CHUNK}(?:\\+${CHUNK})*$`);

/** Gives no chunks for a text that is no select. */
export function parseChunks(select: string): Chunk[] {
  if (!SELECT.test(select)) return [];
  return Array.from(select.matchAll(new RegExp(CHUNK, "g")), ([chunk]) => {
    const pairs = chunk.matchAll(new RegExp(`([\\w-]+)=(${VALUE})`, "g"));
    return {
      count: Number(/^\d+(?=:|$)/.exec(chunk)?.[0] ?? 1),
      resources: new Map(Array.from(pairs, ([, name = "", value = ""]) => [name, value])),
    };
  });
}

export function spellChunks(chunks: Chunk[]): string {
  const spell = ({ count, resources }: Chunk): string =>
    [count, ...Array.from(resources, ([name, value]) => `${name}=${value}`)].join(":");
  return chunks.map(spell).join("+");
}

/** Whether a resource's value needs no quotes, in a shell or in a list of `-l`. */
export function isPlain(value: string): boolean {
  return /^[\w.:=+@/#[\]-]+$/.test(value);
}
