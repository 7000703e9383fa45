import type { Gauges } from "../../base/addon/batch-types.js";
import type { CgroupPath } from "../../core/linux/cgroup/host.js";
import type { JobFacts } from "../jobs/job-facts.js";

/** A job as a scrape sees it. */
export interface JobView extends JobFacts {
  place: CgroupPath;
  startedAtMs: number;
  gauges: Gauges;
}
