// Under the shipped unit only systemd can make the state folder again, which it does at each start.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { reasonOf } from "../base/errors.js";
import type { NodeAgent } from "./agent.js";

/**
 * Calls `stop` if systemd's state folder is removed. A file in the unit's runtime folder tells the next agent, which counts
 * the loss, since no scrape may have seen this one's counter.
 */
export function restartOnLoss(agent: NodeAgent, stateDir: string, log: (line: string) => void, stop: () => void): void {
  const { STATE_DIRECTORY, RUNTIME_DIRECTORY } = process.env;
  if (STATE_DIRECTORY !== resolve(stateDir)) return;
  const marker = RUNTIME_DIRECTORY && join(RUNTIME_DIRECTORY, "history-lost");
  if (marker && existsSync(marker)) {
    agent.countEarlierLoss();
    rmSync(marker);
  }
  void agent.historyLost
    .then(() => marker && writeFileSync(marker, ""))
    .catch((error: unknown) => log(`warning: cannot write ${marker}: ${reasonOf(error)}`))
    .finally(() => {
      log("stopping, so that systemd can make the state folder again");
      process.exitCode = 1;
      stop();
    });
}
