// Control characters, and those that reverse the direction of text or break a line.
// oxlint-disable-next-line no-control-regex
const UNPRINTABLE = /[\u0000-\u001f\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;

/** Makes a name safe for a terminal: what would move the cursor or set a colour is spelt out. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x100 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

/** `printable`, and no longer than `most` characters. */
export function abbreviated(text: string, most: number): string {
  const characters = Array.from(printable(text.slice(0, 2 * most + 2)));
  return characters.length <= most ? characters.join("") : `${characters.slice(0, most - 1).join("")}…`;
}

/** JSON that can be shown on a terminal. `JSON.stringify` escapes only the first 32 control characters. */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(UNPRINTABLE, (character) =>
    character === "\n" ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Quotes a path for a command that is shown for someone to paste. jobgauge never runs such a line itself. */
export function shellWord(text: string): string {
  return /^[\w./+@:-][\w./+@:~-]*$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
