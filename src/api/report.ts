// `jobgauge/report`. All of it must keep working in every later release.
import { JobgaugeError, messageOf } from "../base/errors.js";
import { checkOptions } from "../base/settings/check-options.js";
import { BOOLEAN } from "../base/settings/kinds.js";
import { checkAs, SUMMARY } from "../core/recording/schemas.js";
import { formatHtml } from "../core/report/html/document.js";
import { formatTable } from "../core/report/table.js";
import type { Summary } from "../core/sampling/summary.js";

/** A summary may have come from a file, and that from an earlier version. */
function checked(summary: Summary): Summary {
  try {
    return checkAs(SUMMARY, summary);
  } catch (cause) {
    throw new JobgaugeError("BAD_OPTION", `summary: expected a jobgauge summary, but ${messageOf(cause)}`, { cause });
  }
}

/** Gives the table that `jobgauge run` prints. `colour` adds a terminal's colours. */
export function renderTable(summary: Summary, options: { colour?: boolean | undefined } = {}): string {
  checkOptions(options, { colour: BOOLEAN });
  return formatTable(checked(summary), options.colour ?? false);
}

/** Gives the HTML page that `jobgauge report` makes of a summary. It needs no other file. */
export function renderPage(summary: Summary): string {
  return formatHtml([{ file: "", summary: checked(summary), points: [] }]);
}
