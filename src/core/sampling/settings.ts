import { Option } from "commander";
import { parsedBy } from "../../base/command-line/arguments.js";
import { parseMilliseconds } from "../../base/units.js";
import { MAX_INTERVAL_MS, MIN_INTERVAL_MS } from "./watch.js";

export function intervalOption(): Option {
  const inRange = (ms: number): boolean => ms >= MIN_INTERVAL_MS && ms <= MAX_INTERVAL_MS;
  return new Option("--interval <time>", "time between samples, from 100us to 1h (default: 1ms)").argParser(
    parsedBy(parseMilliseconds, inRange, "a time from 100us to 1h"),
  );
}

export function energyOption(): Option {
  return new Option("--no-energy", "read no energy counters, and do not run nvidia-smi");
}
