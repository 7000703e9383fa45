#pragma once

#include <cstdio>
#include <cstdlib>

namespace jobgauge {

// libFuzzer keeps the input that makes a target abort.
inline void require(bool holds, const char* claim) {
  if (holds) return;
  (void)std::fprintf(stderr, "it is not so that %s\n", claim);
  std::abort();
}

}  // namespace jobgauge
