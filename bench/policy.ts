export const POLICY_BENCHMARKS: Record<string, () => Promise<void> | void> = {};
