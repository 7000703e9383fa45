export const PARASOL_BENCHMARKS: Record<string, () => Promise<void> | void> = {};
