/** HTML that is safe as it stands. */
export interface Markup {
  readonly source: string;
}

type Content = Markup | string | number | null | false | Content[];

function render(content: Content): string {
  if (Array.isArray(content)) return content.map(render).join("");
  if (content === null || content === false) return "";
  if (typeof content === "object") return content.source;
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Whatever is put in is escaped, unless it is markup itself. */
export function html(strings: TemplateStringsArray, ...contents: Content[]): Markup {
  return { source: strings.map((text, index) => text + render(contents[index] ?? null)).join("") };
}
