// Prometheus's text format, version 0.0.4.
//
//   # HELP jobgauge_job_oom_kills_total Processes that the kernel killed for memory.
//   # TYPE jobgauge_job_oom_kills_total counter
//   jobgauge_job_oom_kills_total{jobid="42"} 1

export const CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

/** Formats labels as they stand between the braces. */
export function labels(values: Record<string, string | number>): string {
  const escape = (text: string): string => text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n");
  return Object.entries(values)
    .map(([name, value]) => `${name}="${escape(String(value))}"`)
    .join(",");
}

/** One line of a metric. A sample whose value is not known is left out. */
export type Sample = readonly [labels: string, value: number | null | undefined];

export function family(name: string, type: "gauge" | "counter", help: string, samples: Sample[]): string {
  // The lines are joined at once. A string built line by line is a tree of pieces, which costs the garbage collector
  // more than it saves.
  const lines: string[] = [];
  for (const [labels, value] of samples) {
    if (value !== null && value !== undefined) lines.push(labels ? `{${labels}} ${value}` : ` ${value}`);
  }
  return lines.length === 0
    ? ""
    : `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${name}${lines.join(`\n${name}`)}\n`;
}

/** Formats one of jobgauge's own metrics, which is a counter exactly when its name ends in `_total`. */
export function ownFamily(name: string, help: string, samples: Sample[]): string {
  return family(name, name.endsWith("_total") ? "counter" : "gauge", help, samples);
}
