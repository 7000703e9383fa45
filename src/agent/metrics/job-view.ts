import type { Gauges } from "../../native/types.js";
import type { Place } from "../../systems/cgroup/host.js";
import type { JobFacts } from "../job-facts.js";

/** A job as a scrape sees it. */
export interface JobView extends JobFacts {
  place: Place;
  startedAtMs: number;
  gauges: Gauges;
}
