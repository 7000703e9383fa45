import { execFileSync } from "node:child_process";
import { join } from "node:path";

export const root = join(import.meta.dirname, "..", "..");
export const workload = join(root, "build", "test", "workload");

export default function buildWorkload(): void {
  execFileSync(join(import.meta.dirname, "compile-workload"), { stdio: "inherit" });
}
