// Finds the pipes whose outcome a line tests, as in `a | b || c` and `if a | b; then`.
//
// integrations/parasol/pipes.bash ends a line at a pipe that has failed. It cannot see ahead to a test, and by the time
// it looks, the shell has chosen a branch by the last stage alone. So a tested pipe gets a call behind it that fails if
// any stage did. A line with syntax that is not known here stays as it is, and then ends at any pipe that fails.

const CALL = ' && jobgauge_tested_pipe "$_"';

const EXPANSION = /\\.|`(?:\\.|[^`\\])*`|\$\{[^'"`(){}\\]*\}|\$\(\((?:[^'"`()]|\([^'"`()]*\))*\)\)/.source;
const QUOTED = /'[^']*'|\$'(?:\\.|[^'\\])*'/.source;
const ARITHMETIC = /\(\((?:[^'"`()]|\([^'"`()]*\))*\)\)/.source;
const CONDITION = String.raw`\[\[\s(?:${QUOTED}|"(?:\$\w|\$\{\w+\}|[^"\`$\\])*"|\\.|\$(?!')|[^'"\`$\\])*?\s\]\]`;
const OPERATOR = /\|\||&&|\|&?|&>|[<>]&|>\||<<<|<(?![<(])|>(?!\()|[$<>]?\((?!\()|[;&)"]/.source;
const WORD = String.raw`(?:${EXPANSION}|${QUOTED}|\$(?![({[']))|[^ \t|&;()<>'"\`$\\]`;

const TOKEN = new RegExp(`[ \\t]+|${ARITHMETIC}|${OPERATOR}|(?:${WORD})+`, "sy");
const FIRST_TOKEN = new RegExp(`${CONDITION}|${TOKEN.source}`, "sy");
const TOKEN_IN_QUOTES = new RegExp(String.raw`${EXPANSION}|"|\$\((?!\()|\$(?![({[])|[^"\`$\\]+`, "sy");

const CLOSERS = new Map([
  ["{", "}"],
  ["if", "fi"],
  ["while", "done"],
  ["until", "done"],
  ["for", "done"],
]);
const UNKNOWN_KEYWORDS = ["case", "select", "coproc", "function", "[["];

interface Insertion {
  at: number;
  text: string;
}

/** The whole line, or what lies between an opening token and its `closer`. */
interface Level {
  closer: string;
  /** Whether its status becomes that of the command that holds it. */
  givesStatus: boolean;
  /** The ends of the pipes in its current list of `&&` and `||` that nothing has tested yet. */
  untested: number[];
  /** Where its current command began, or null if the next word begins one. */
  commandAt: number | null;
  /** Where the `!` before its current pipe ends, and how many of `untested` came before it. */
  negation: { at: number; earlier: number } | null;
  hasPipe: boolean;
  hasListEnded: boolean;
}

function newLevel(closer: string, givesStatus: boolean): Level {
  return { closer, givesStatus, untested: [], commandAt: null, negation: null, hasPipe: false, hasListEnded: false };
}

class Scanner {
  readonly insertions: Insertion[] = [];
  readonly #line: string;
  readonly #outer: Level[] = [];
  #level = newLevel("", false);
  #at = 0;

  constructor(line: string) {
    this.#line = line;
  }

  /** Returns whether the whole line was understood. */
  scan(): boolean {
    while (this.#at < this.#line.length && !this.#isAtComment()) {
      const { closer, commandAt } = this.#level;
      const unquoted = commandAt === null ? FIRST_TOKEN : TOKEN;
      const pattern = closer === '"' ? TOKEN_IN_QUOTES : unquoted;
      pattern.lastIndex = this.#at;
      const token = pattern.exec(this.#line)?.[0];
      if (token === undefined || (commandAt === null && UNKNOWN_KEYWORDS.includes(token))) return false;
      if (closer === '"') this.#takeQuoted(token);
      else if (token.trim() !== "") this.#take(token);
      this.#at += token.length;
    }
    this.#endPipe();
    return this.#outer.length === 0;
  }

  #isAtComment(): boolean {
    const beginsWord = this.#level.commandAt === null || /(?<!\\)[ \t]$/.test(this.#textFrom(this.#at - 2));
    return this.#line[this.#at] === "#" && this.#level.closer !== '"' && beginsWord;
  }

  #textFrom(start: number): string {
    return this.#line.slice(Math.max(start, 0), this.#at);
  }

  #takeQuoted(token: string): void {
    if (token === '"') this.#close();
    if (token === "$(") this.#open(")", this.#level.givesStatus && this.#line[this.#at - 1] === '"');
  }

  #take(token: string): void {
    const level = this.#level;
    const isFirst = level.commandAt === null;
    if (token === "|" || token === "|&") {
      level.hasPipe = true;
      level.commandAt = null;
    } else if (["&&", "||", ";", "&"].includes(token) || (isFirst && (token === "then" || token === "do"))) {
      this.#endPipe();
      if (["||", "then", "do"].includes(token)) this.#test(0);
      if (token === "&") level.untested = [];
      level.hasListEnded = token !== "&&";
    } else if (token === level.closer && (isFirst || token === ")")) {
      this.#close();
    } else {
      if (level.hasListEnded) level.untested = [];
      level.hasListEnded = false;
      this.#takeWord(token, isFirst);
    }
  }

  #takeWord(token: string, isFirst: boolean): void {
    const level = this.#level;
    if (isFirst && token === "!") level.negation = { at: this.#at + 1, earlier: level.untested.length };
    if (isFirst && ["!", "time", "else", "elif"].includes(token)) return;
    level.commandAt ??= this.#at;
    const closer = isFirst ? CLOSERS.get(token) : undefined;
    if (closer !== undefined) this.#open(closer, token === "{");
    if (token === "(") this.#open(")", isFirst);
    if (token === "<(" || token === ">(") this.#open(")", false);
    if (token === "$(" || token === '"') {
      this.#open(token === '"' ? token : ")", /^\w+=$/.test(this.#textFrom(level.commandAt)));
    }
  }

  #open(closer: string, givesStatus: boolean): void {
    this.#outer.push(this.#level);
    this.#level = newLevel(closer, givesStatus);
  }

  #close(): void {
    this.#endPipe();
    const inner = this.#level;
    this.#level = this.#outer.pop() ?? inner;
    const before = this.#textFrom(this.#level.commandAt ?? this.#at);
    // The body of a function follows its parentheses.
    if (/^[\w-]+\s*\(\s*$/.test(before)) this.#level.commandAt = null;
    // An assignment has the status of its substitution only if nothing follows that.
    const isAssigned = this.#level.closer === '"' || /^\w+=/.test(before);
    const isOverruled = isAssigned && !/^."?[ \t]*(?:[;|)]|&&)/.test(this.#line.slice(this.#at));
    if (inner.givesStatus && !isOverruled) this.#level.untested.push(...inner.untested);
  }

  #endPipe(): void {
    const level = this.#level;
    if (level.hasPipe) level.untested.push(this.#at);
    if (level.negation !== null) this.#test(level.negation.earlier);
    if (level.negation !== null && level.hasPipe) {
      this.insertions.push({ at: level.negation.at, text: " {" }, { at: this.#at, text: "; } " });
    }
    level.commandAt = null;
    level.negation = null;
    level.hasPipe = false;
  }

  /** Takes the pipes of the current list as tested, all but the first `earlier` of them. */
  #test(earlier: number): void {
    for (const at of this.#level.untested.splice(earlier)) this.insertions.push({ at, text: `${CALL} ` });
  }
}

export function markTestedPipes(line: string): string {
  const scanner = new Scanner(line);
  if (!scanner.scan()) return line;
  const insertions = scanner.insertions.toSorted((one, other) => one.at - other.at);
  const parts = insertions.map(({ at, text }, index) => line.slice(insertions[index - 1]?.at ?? 0, at) + text);
  return parts.join("") + line.slice(insertions.at(-1)?.at ?? 0);
}
