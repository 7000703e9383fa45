#pragma once

namespace jobgauge::launcher {

// `jobgauge --for-parasol ATTEMPT`, as wrapper.sh starts it on a node, in the run's folder. It needs no Node,
// which could not start within a small limit on address space.
//
// It claims the attempt, runs its command and writes the result. It exits 0 however the command ended, or the
// hub would take the node for sick. src/parasol/folder/attempts.ts and wrapper-records.ts describe the files.
[[noreturn]] void run_for_parasol(const char* attempt);

}  // namespace jobgauge::launcher
