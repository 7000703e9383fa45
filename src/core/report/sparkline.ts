const BARS = "▁▂▃▄▅▆▇█";

export function sparkline(values: number[]): string {
  const highest = Math.max(...values, 1);
  return values.map((value) => BARS.charAt(Math.round((value / highest) * (BARS.length - 1)))).join("");
}
