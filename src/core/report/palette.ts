export type Palette = Record<"bold" | "dim" | "alarm" | "accent", (text: string) => string>;

export function palette(colour: boolean): Palette {
  const paint = (code: string) => (text: string) => (colour ? `\u001b[${code}m${text}\u001b[0m` : text);
  return { bold: paint("1"), dim: paint("2"), alarm: paint("1;31"), accent: paint("36") };
}
