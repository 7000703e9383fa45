// Parses what Python's `print` makes of plain data. JSON is read too. Nothing is evaluated.
//
//   ['energy_used', 72000L, u'name', 'caf\xc3\xa9', 'flags', (True, None), 'more', {'a': 1e-07}]
import { abbreviated } from "../../base/printable.js";

export type Literal = null | boolean | number | string | Literal[] | { [key: string]: Literal };

const MAX_DEPTH = 32;
/** A whole number of this many digits is exact in a double. */
const EXACT_DIGITS = 15;
const ZERO = "0".charCodeAt(0);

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

function unescapedIndexOf(text: string, quote: string, from: number): number {
  for (let at = from; at < text.length; at += text[at] === "\\" ? 2 : 1) if (text[at] === quote) return at;
  return -1;
}

class Parser {
  readonly #text: string;
  readonly #hasEscapes: boolean;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
    this.#hasEscapes = text.includes("\\");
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

  /** Skips blanks. It never reads past the end, because V8 would then stop inlining the read. */
  #peek(): string {
    for (; this.#at < this.#text.length; this.#at++) {
      const next = this.#text.charAt(this.#at);
      if (next !== " " && next !== "\t") return next;
    }
    return "";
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
    return this.#plainInteger() ?? this.#number() ?? this.#word();
  }

  /** Reads digits that end an item, as most values are. Adding them up takes a fraction of the time of `#number`. */
  #plainInteger(): number | null {
    let value = 0;
    let end = this.#at;
    for (; end < this.#at + EXACT_DIGITS; end++) {
      const digit = this.#text.charCodeAt(end) - ZERO;
      if (!(digit >= 0 && digit <= 9)) break;
      value = 10 * value + digit;
    }
    const next = this.#text.charAt(end);
    if (end === this.#at || (next !== "," && next !== "]" && next !== "}")) return null;
    this.#at = end;
    return value;
  }

  #number(): number | null {
    const number = this.#match(NUMBER);
    if (number === null) return null;
    if (this.#text.charAt(this.#at) === "L") this.#at++;
    return Number(number);
  }

  /** Reads a constant such as None, or a string with a prefix. */
  #word(): Literal {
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
    let dict: { [key: string]: Literal } = {};
    for (this.#open(depth); !this.#take("}"); this.#endItem("}")) {
      const key = this.#value(depth + 1);
      if (!this.#take(":")) throw this.#unexpected('":"');
      const value = this.#value(depth + 1);
      // Assigning to __proto__ would set the prototype.
      if (key === "__proto__") dict = { ...dict, [key]: value };
      else dict[typeof key === "string" ? key : JSON.stringify(key)] = value;
    }
    return dict;
  }

  #string(quote: string, isBytes: boolean): string {
    const start = this.#at + 1;
    const end = this.#hasEscapes ? unescapedIndexOf(this.#text, quote, start) : this.#text.indexOf(quote, start);
    if (end < 0) throw new SyntaxError("it is cut off");
    this.#at = end + 1;
    const text = this.#text.slice(start, end);
    return this.#hasEscapes && text.includes("\\") ? unescaped(text, isBytes) : text;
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
