import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";

/** Compiles workload.cu for the host's GPU, and returns the program's path. */
export function compileCudaWorkload(checkout: string): string {
  const program = join(checkout, "build", "test", "cuda-workload");
  mkdirSync(join(program, ".."), { recursive: true });
  const source = join(checkout, "test", "real", "gpu", "workload.cu");
  execFileSync("nvcc", ["-std=c++17", "-arch=native", "-o", program, source, "-ldl"], { stdio: "inherit" });
  return program;
}
