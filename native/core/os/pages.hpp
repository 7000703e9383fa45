#pragma once

#include <unistd.h>

#include "core/units.hpp"

namespace jobgauge {

inline Bytes page_size() {
  static const Bytes size = sysconf(_SC_PAGESIZE);
  return size;
}

// A huge page takes the place of a table of small ones.
inline Bytes huge_page_size() { return page_size() / 8 * page_size(); }

}  // namespace jobgauge
