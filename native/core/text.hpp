// The pieces that every parser of a kernel file is made of. None allocates.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace jobgauge {

// Removes and returns what stands before the first `separator`, or everything if there is none.
inline std::string_view take_until(std::string_view& text, char separator) {
  const size_t end = text.find(separator);
  const std::string_view head(text.data(), end == std::string_view::npos ? text.size() : end);
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

// The count at the start of `text`, after any blanks. Counts are never negative.
inline std::optional<std::int64_t> parse_number(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  std::int64_t value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc() || value < 0) return std::nullopt;
  return value;
}

// Calls `visit(key, rest)` for each line, split at its first `separator`.
template <typename Visit>
void for_each_field(std::string_view text, char separator, Visit visit) {
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    const std::string_view key = take_until(line, separator);
    visit(key, line);
  }
}

// The count on the line whose whole first word is `key`.
inline std::optional<std::int64_t> find_field(std::string_view text, std::string_view key,
                                              char separator = ' ') {
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (take_until(line, separator) == key) return parse_number(line);
  }
  return std::nullopt;
}

}  // namespace jobgauge
