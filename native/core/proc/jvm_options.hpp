// The sizes that a JVM is given for its heap: "-Xms512m -Xmx2g"
#pragma once

#include <algorithm>
#include <string_view>

#include "core/proc/words.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace jobgauge::proc {

// Each is 0 if it is not given.
struct JvmSizes {
  Bytes initial = 0;
  Bytes most = 0;

  void raise(const JvmSizes& other) {
    *this = {std::max(initial, other.initial), std::max(most, other.most)};
  }
  void override_with(const JvmSizes& other) {
    *this = {other.initial > 0 ? other.initial : initial, other.most > 0 ? other.most : most};
  }
};

// Reads such as "2g" or "1048576" after `option`. The bound keeps sums from overflowing.
inline Bytes parse_jvm_size(std::string_view word, std::string_view option) {
  constexpr Bytes kLargest = Bytes{1} << 48;
  if (word.substr(0, option.size()) != option) return 0;
  const size_t unit = std::string_view("kKmMgGtT").find(word.back());
  const size_t shift = unit == std::string_view::npos ? 0 : 10 * (1 + unit / 2);
  return std::min(parse_number(word.substr(option.size())).value_or(0), kLargest >> shift) << shift;
}

// Spaces part the words, or NULs do.
inline JvmSizes combine_jvm_sizes(std::string_view words, void (JvmSizes::*combine)(const JvmSizes&)) {
  JvmSizes sizes;
  while (!words.empty()) {
    for (std::string_view rest = take_until(words, '\0'); !rest.empty();) {
      const std::string_view word = take_until(rest, ' ');
      (sizes.*combine)({parse_jvm_size(word, "-Xms") + parse_jvm_size(word, "-XX:InitialHeapSize="),
                        parse_jvm_size(word, "-Xmx") + parse_jvm_size(word, "-XX:MaxHeapSize=")});
    }
  }
  return sizes;
}

inline JvmSizes last_jvm_sizes(std::string_view options) {
  return combine_jvm_sizes(options, &JvmSizes::override_with);
}

// The last on a command line may be meant for the program, so the largest there is taken.
inline JvmSizes jvm_sizes(std::string_view arguments, std::string_view environment) {
  const auto of_variable = [&](std::string_view start) {
    return last_jvm_sizes(rest_of_word(environment, start).value_or(""));
  };
  JvmSizes sizes = of_variable("JAVA_TOOL_OPTIONS=");
  sizes.override_with(of_variable("JDK_JAVA_OPTIONS="));
  sizes.override_with(combine_jvm_sizes(arguments, &JvmSizes::raise));
  sizes.override_with(of_variable("_JAVA_OPTIONS="));
  return sizes;
}

}  // namespace jobgauge::proc
