// The Node half of `jobgauge run`. native/tools/launcher/sidecar.hpp says how it is started.

import { addon } from "../base/addon/load.js";
import { exitStatusFor } from "../base/command-line/arguments.js";
import { Launcher } from "../core/measure/launcher/launcher.js";
import { linkOverDescriptor } from "../core/measure/launcher/link.js";
import { isRefusal, run } from "../core/measure/run-command.js";

const OWN_FAILURE = 125;
/** With this status, the launcher runs the command without us. */
const CRASHED = 1;
const PRINTED_HELP = 64;
const LAUNCHER_FD = 3;
const console = { out: 4, error: 5 };

async function main(): Promise<number> {
  try {
    // A scheduler signals every process of a job. We must outlive the command to report on it, and
    // SIGUSR1 would open Node's debugger.
    addon().outliveJob();
    const launcher = new Launcher(linkOverDescriptor(LAUNCHER_FD), { pid: process.ppid, ownsUs: true });
    await run(process.argv.slice(2), launcher, console);
    return 0;
  } catch (error) {
    const failure = isRefusal(error) ? OWN_FAILURE : CRASHED;
    return exitStatusFor(error, console, { usage: OWN_FAILURE, failure }) || PRINTED_HELP;
  }
}

// Once the command has started, the launcher ends as the command did, whatever our status.
void main().then((status) => process.exit(status));
