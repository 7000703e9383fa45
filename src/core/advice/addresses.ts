// Limits on a process's addresses, which some schedulers set by the request. native/core/proc/address_limits.hpp reads them.
import { formatBytes } from "../../base/units.js";
import { bytesGiven, type Demand, type Evidence } from "./evidence.js";

function ruleFor(limitBytes: number): string {
  return `A process may map no more than ${formatBytes(limitBytes)}, a limit that can follow the request.`;
}

export function ruleOfFullAddresses({ job, signs }: Evidence): string | undefined {
  const { limitedAddressBytes = 0, addressLimitBytes = Infinity } = signs;
  return job && limitedAddressBytes >= 0.9 * addressLimitBytes ? ruleFor(addressLimitBytes) : undefined;
}

/** The limit is taken to follow the request, and next time to be no lower than it. */
export function demandOfAddresses(evidence: Evidence, margin: number): Demand[] {
  const { limitedAddressBytes: usedBytes, addressLimitBytes: limitBytes } = evidence.signs;
  if (!evidence.job || !usedBytes || !limitBytes) return [];
  const givenBytes = Math.min(bytesGiven(evidence) || limitBytes, limitBytes);
  const explain = (): string =>
    `${ruleFor(limitBytes)} One mapped ${formatBytes(usedBytes)}, and the request allows for that.`;
  return [{ limitBytes: givenBytes * Math.min((usedBytes * (1 + margin)) / limitBytes, 1), explain }];
}
