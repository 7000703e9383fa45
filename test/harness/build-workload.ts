import { execFileSync } from "node:child_process";
import { mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";

export const root = join(import.meta.dirname, "..", "..");
export const workload = join(root, "build", "test", "workload");

export default function buildWorkload(): void {
  const source = join(import.meta.dirname, "workload.cpp");
  if ((statSync(workload, { throwIfNoEntry: false })?.mtimeMs ?? 0) > statSync(source).mtimeMs) return;
  mkdirSync(dirname(workload), { recursive: true });
  const flags = ["-std=c++17", "-O1", "-static", `-I${join(root, "native")}`];
  execFileSync(process.env.CXX ?? "c++", [...flags, "-o", workload, source], { stdio: "inherit" });
}
