// The means of drawing on a terminal: colours, columns and sparklines.
export type Palette = Record<"bold" | "dim" | "alarm" | "accent", (text: string) => string>;

export function palette(colour: boolean): Palette {
  const paint = (code: string) => (text: string) => (colour ? `\u001b[${code}m${text}\u001b[0m` : text);
  return { bold: paint("1"), dim: paint("2"), alarm: paint("1;31"), accent: paint("36") };
}

/**
 * Lines up rows of cells. All but the last column are right-aligned. The last is free text: with nothing
 * after it, a name of any length or script cannot push the figures out of line.
 */
export function alignColumns(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  return rows.map((row) =>
    row
      .map((cell, column) => (column === row.length - 1 ? cell : cell.padStart(widths[column] ?? 0)))
      .join("  ")
      .trimEnd(),
  );
}

const BARS = "▁▂▃▄▅▆▇█";

export function sparkline(values: number[]): string {
  const highest = Math.max(...values, 1);
  return values.map((value) => BARS.charAt(Math.round((value / highest) * (BARS.length - 1)))).join("");
}
