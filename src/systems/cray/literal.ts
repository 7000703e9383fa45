// What Python's `print` makes of plain data. JSON is read too. Nothing is evaluated.
//
//   ['energy_used', 72000L, u'name', 'caf\xc3\xa9', 'flags', (True, None), 'more', {'a': 1e-07}]
import { abbreviated } from "../../support/printable.js";

export type Literal = null | boolean | number | string | Literal[] | { [key: string]: Literal };

const MAX_DEPTH = 32;

const NUMBER = /[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?/iy;
const WORD = /-?[a-z]+/iy;
const ESCAPE = /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U(000[\da-fA-F]{5}|0010[\da-fA-F]{4})|(.))/gs;
const ESCAPED: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };
const WORDS = new Map<string, Literal>([
  ["none", null],
  ["null", null],
  ["true", true],
  ["false", false],
  ["nan", Number.NaN],
  ["inf", Infinity],
  ["infinity", Infinity],
  ["-inf", -Infinity],
  ["-infinity", -Infinity],
]);

function unescaped(text: string, isBytes: boolean): string {
  const plain = text.replace(ESCAPE, (_, byte?: string, short?: string, long?: string, other: string = "") => {
    const code = byte ?? short ?? long;
    return code === undefined ? (ESCAPED[other] ?? other) : String.fromCodePoint(Number.parseInt(code, 16));
  });
  // Python 2 prints a plain string as its bytes.
  const decoded = isBytes && !/[\u0100-\uffff]/.test(plain) ? Buffer.from(plain, "latin1").toString() : plain;
  return decoded.includes("\ufffd") ? plain : decoded;
}

class Parser {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  whole(): Literal {
    const value = this.#value(0);
    if (this.#peek() !== "") throw this.#unexpected("the end of the line");
    return value;
  }

  #unexpected(expected: string): SyntaxError {
    const rest = this.#text.slice(this.#at);
    return new SyntaxError(rest ? `expected ${expected}, but found "${abbreviated(rest, 20)}"` : "it is cut off");
  }

  #peek(): string {
    let next = this.#text.charAt(this.#at);
    while (next === " " || next === "\t") next = this.#text.charAt(++this.#at);
    return next;
  }

  #take(character: string): boolean {
    if (this.#peek() !== character) return false;
    this.#at++;
    return true;
  }

  #match(pattern: RegExp): string | null {
    const start = this.#at;
    pattern.lastIndex = start;
    return pattern.test(this.#text) ? this.#text.slice(start, (this.#at = pattern.lastIndex)) : null;
  }

  #value(depth: number): Literal {
    const first = this.#peek();
    if (first === "'" || first === '"') return this.#string(first, first === "'");
    if (first === "[" || first === "(") return this.#list(first === "[" ? "]" : ")", depth);
    if (first === "{") return this.#dict(depth);
    const number = this.#match(NUMBER);
    if (number !== null) {
      if (this.#text.charAt(this.#at) === "L") this.#at++;
      return Number(number);
    }
    const start = this.#at;
    const word = this.#match(WORD)?.toLowerCase() ?? "";
    const quote = this.#text.charAt(this.#at);
    if ((word === "u" || word === "b") && (quote === "'" || quote === '"')) return this.#string(quote, word === "b");
    const named = WORDS.get(word);
    if (named !== undefined) return named;
    this.#at = start;
    throw this.#unexpected("a value");
  }

  #open(depth: number): void {
    if (depth >= MAX_DEPTH) throw new SyntaxError(`it is nested more than ${MAX_DEPTH} deep`);
    this.#at++;
  }

  #endItem(closer: string): void {
    if (!this.#take(",") && this.#peek() !== closer) throw this.#unexpected(`"," or "${closer}"`);
  }

  #list(closer: string, depth: number): Literal {
    const items: Literal[] = [];
    for (this.#open(depth); !this.#take(closer); this.#endItem(closer)) items.push(this.#value(depth + 1));
    return items;
  }

  #dict(depth: number): Literal {
    const entries: [string, Literal][] = [];
    for (this.#open(depth); !this.#take("}"); this.#endItem("}")) {
      const key = this.#value(depth + 1);
      if (!this.#take(":")) throw this.#unexpected('":"');
      entries.push([typeof key === "string" ? key : JSON.stringify(key), this.#value(depth + 1)]);
    }
    return Object.fromEntries(entries);
  }

  #string(quote: string, isBytes: boolean): string {
    const start = this.#at + 1;
    const closer = quote.charCodeAt(0);
    let hasEscapes = false;
    for (let end = start; end < this.#text.length; end++) {
      const code = this.#text.charCodeAt(end);
      if (code === closer) {
        this.#at = end + 1;
        const text = this.#text.slice(start, end);
        return hasEscapes ? unescaped(text, isBytes) : text;
      }
      if (code === 0x5c) {
        hasEscapes = true;
        end++;
      }
    }
    throw new SyntaxError("it is cut off");
  }
}

function isShallow(text: string): boolean {
  let openers = 0;
  for (const opener of "[{") for (let at = -1; (at = text.indexOf(opener, at + 1)) >= 0; ) openers++;
  return openers <= MAX_DEPTH;
}

/** Throws a SyntaxError that says what is wrong. */
export function parseLiteral(text: string): Literal {
  if (text.startsWith('{"') && isShallow(text)) {
    try {
      return JSON.parse(text);
    } catch {
      // The slower parser reads more, and explains better.
    }
  }
  return new Parser(text).whole();
}
