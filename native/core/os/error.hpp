#pragma once

#include <cerrno>
#include <string>
#include <system_error>

namespace jobgauge {

// Only setting up throws. Once sampling has begun, a failed read is an absent value.
[[noreturn]] inline void throw_errno(const std::string& what, int code = errno) {
  throw std::system_error(code, std::generic_category(), what);
}

}  // namespace jobgauge
