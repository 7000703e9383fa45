// The sizes that a JVM is given for its heap: "-Xms512m -Xmx2g"
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "core/proc/words.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace jobgauge::proc {

// Reads such as "2g" or "1048576". The bound keeps sums from overflowing.
inline Bytes parse_jvm_size(std::string_view text) {
  constexpr Bytes kLargest = Bytes{1} << 48;
  const size_t unit = text.empty() ? std::string_view::npos : std::string_view("kKmMgGtT").find(text.back());
  const size_t shift = unit == std::string_view::npos ? 0 : 10 * (1 + unit / 2);
  return std::min(parse_number(text).value_or(0), kLargest >> shift) << shift;
}

// Gives the largest size that follows one of `options`, or 0. The last is the one that counts, but it may be
// meant for the program. Spaces part the words, or NULs do.
inline Bytes largest_jvm_size(std::string_view words, std::initializer_list<std::string_view> options) {
  Bytes largest = 0;
  while (!words.empty()) {
    for (std::string_view rest = take_until(words, '\0'); !rest.empty();) {
      const std::string_view word = take_until(rest, ' ');
      for (const std::string_view option : options) {
        if (word.substr(0, option.size()) == option)
          largest = std::max(largest, parse_jvm_size(word.substr(option.size())));
      }
    }
  }
  return largest;
}

// The same for the first of a JVM's sources of options that has any, in their order of precedence.
inline Bytes jvm_size(std::string_view arguments, std::string_view environment,
                      std::initializer_list<std::string_view> options) {
  const auto variable = [&](std::string_view start) { return rest_of_word(environment, start).value_or(""); };
  for (const std::string_view words : {variable("_JAVA_OPTIONS="), arguments, variable("JDK_JAVA_OPTIONS="),
                                       variable("JAVA_TOOL_OPTIONS=")}) {
    if (const Bytes size = largest_jvm_size(words, options); size > 0) return size;
  }
  return 0;
}

}  // namespace jobgauge::proc
