export const POWER_BENCHMARKS: Record<string, () => Promise<void> | void> = {};
